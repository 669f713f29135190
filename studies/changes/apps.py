from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class ChangesConfig(AppConfig):
    name = "studies.changes"
    label = "changes"
    job_modules = ["studies.changes.counts"]

    def ready(self) -> None:
        from studies.changes.counts import forget_deleted_owners
        from studies.changes.triggers import drop_before_migrating, install_triggers
        from studies.signals import respondent_erased

        pre_migrate.connect(drop_before_migrating, self)
        post_migrate.connect(install_triggers, self)
        respondent_erased.connect(forget_deleted_owners)
