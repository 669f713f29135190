from django.apps import AppConfig


class YokedConfig(AppConfig):
    name = "yoked"
    label = "yoked"
    job_modules = [
        "yoked.admin.uploads",
        "yoked.housekeeping",
        "yoked.site_reports",
    ]

    def ready(self) -> None:
        from studies.signals import respondent_erased
        from yoked.admin.uploads import forget_erased

        respondent_erased.connect(forget_erased)
