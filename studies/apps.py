from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "studies"
    label = "studies"
    verbose_name = "Studies"
    job_modules = ["studies.grading", "studies.imports.staging"]
