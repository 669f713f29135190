from participants.models import CohortRules, StudyRules


def set_rules(study, **rules):
    """Turn on rules of the study, or of its cohort "people"."""
    of_study = {field.name for field in StudyRules._meta.fields}
    own = {name: rules.pop(name) for name in of_study & set(rules)}
    StudyRules.objects.update_or_create(study=study, defaults=own)
    CohortRules.objects.update_or_create(cohort=study.cohorts.get(name="people"), defaults=rules)
    return study
