from django.apps import AppConfig
from django.db.models.signals import pre_delete


class AnalysisConfig(AppConfig):
    name = "analysis"
    label = "analysis"

    def ready(self) -> None:
        from analysis.database.kept_results import drop_after_erasure, drop_with_study
        from studies.signals import respondent_erased

        respondent_erased.connect(drop_after_erasure)
        pre_delete.connect(drop_with_study, "studies.Study")
