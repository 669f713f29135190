from django.apps import AppConfig


class ParticipantsConfig(AppConfig):
    name = "participants"
    label = "participants"
    verbose_name = "Participants"
    job_modules = ["participants.retention", "participants.scrubbing"]
