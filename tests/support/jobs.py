"""Background work, done when a test asks for it."""

from studies.jobs.poller import due_jobs
from studies.jobs.work import work_on


def work_on_due_jobs():
    """Work in this thread until no job is due."""
    while [job_id for job_id in due_jobs() if work_on(job_id)]:
        pass
