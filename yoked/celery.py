"""Spread jobs over the workers with Celery. A message carries only a job's id, so it does no harm
if one is lost or arrives twice."""

import logging

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError

from studies.jobs import poller

logger = logging.getLogger(__name__)

app = Celery("yoked", fixups=[])
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="yoked",
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
)
take_up = app.task(poller.take_up, name="yoked.take_up", ignore_result=True)


def hand_out(job_id: int) -> None:
    """Offer a job to the workers. While the broker is away, this worker takes it itself."""
    try:
        with app.connection_for_write(connect_timeout=2) as broker:
            broker.ensure_connection(max_retries=0)
            # The message expires, because a worker with room sends a new one at its next look.
            take_up.apply_async([job_id], connection=broker, expires=60, retry=False)
    except OperationalError as error:
        logger.warning("The broker does not answer (%s)", type(error.__cause__).__name__)
        poller.take_up_in_thread(job_id)
