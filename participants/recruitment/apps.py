from django.apps import AppConfig


class RecruitmentConfig(AppConfig):
    name = "participants.recruitment"
    label = "recruitment"
    job_modules = ["participants.recruitment.credits"]
