from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"
    label = "analysis"

    def ready(self) -> None:
        from analysis.database.kept_results import forget_erased
        from studies.signals import respondent_erased

        respondent_erased.connect(forget_erased)
