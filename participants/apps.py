from django.apps import AppConfig


class ParticipantsConfig(AppConfig):
    name = "participants"
    label = "participants"
    verbose_name = "Participants"
    job_modules = [
        "participants.privacy.erasure",
        "participants.privacy.scrubbing",
        "participants.quality.summaries",
    ]

    def ready(self) -> None:
        from participants.privacy.erasure import find_erased
        from participants.privacy.refusals import after_import
        from participants.quality.signs import find_flagged
        from studies.signals import erased_sought, flagged_sought, people_imported

        erased_sought.connect(find_erased)
        flagged_sought.connect(find_flagged)
        people_imported.connect(after_import)
