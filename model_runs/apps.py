from django.apps import AppConfig


class ModelRunsConfig(AppConfig):
    name = "model_runs"
    label = "model_runs"
    verbose_name = "Model runs"
    job_modules = ["model_runs.runner", "model_runs.variants.passes"]
