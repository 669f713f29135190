from django.apps import AppConfig


class JudgingConfig(AppConfig):
    name = "model_runs.judging"
    label = "judging"
    job_modules = ["model_runs.judging.asking"]

    def ready(self) -> None:
        from model_runs.judging.grades import apply_verdicts, forget_erased, unstored_verdicts
        from studies.grading import rules_applied, verdicts_wanted
        from studies.signals import respondent_erased

        rules_applied.connect(apply_verdicts)
        verdicts_wanted.connect(unstored_verdicts)
        respondent_erased.connect(forget_erased)
