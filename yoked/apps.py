from django.apps import AppConfig


class YokedConfig(AppConfig):
    name = "yoked"
    label = "yoked"
    job_modules = [
        "yoked.admin.uploads",
        "yoked.housekeeping",
        "yoked.site_reports",
    ]
