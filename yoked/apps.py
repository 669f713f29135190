from django.apps import AppConfig
from django.db.backends.signals import connection_created

from yoked.ops.locks import mark_in_use


class YokedConfig(AppConfig):
    name = "yoked"
    label = "yoked"
    job_modules = [
        "yoked.web.uploads",
        "yoked.ops.housekeeping",
        "yoked.workflows.reports",
    ]

    def ready(self) -> None:
        from studies.signals import respondent_erased
        from yoked.web.uploads import forget_erased

        respondent_erased.connect(forget_erased)
        connection_created.connect(mark_in_use)
