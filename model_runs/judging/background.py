"""Work on the judging that was started from the admin."""

import logging
import threading

from django.db import DatabaseError, connection

from items.errors import InputError
from model_runs.dispatch import shutting_down
from model_runs.judging.models import Appointment
from model_runs.providers import provider_names
from studies.jobs.kinds import periodic

logger = logging.getLogger(__name__)


@periodic(seconds=3)
def judge_in_background() -> None:
    due = Appointment.objects.filter(background=True, judge__provider__in=provider_names())
    for appointment in due.select_related("judge", "study").order_by("pk"):
        # Not a daemon: at exit it stores the calls under way before the process ends.
        thread = threading.Thread(target=_work, args=[appointment], daemon=False)
        thread.start()
        thread.join()


def _work(appointment: Appointment) -> None:
    from model_runs.judging.sitting import sit  # openai is slow to import

    row = Appointment.objects.filter(pk=appointment.pk, judge=appointment.judge)
    try:
        sit(appointment, shutting_down)
    except InputError as error:
        row.update(background=False, problem=str(error))
    except DatabaseError:
        logger.exception("Judging lost the database and will be taken up again")
    except Exception as error:
        logger.exception("Judging failed")
        row.update(background=False, problem=f"Yoked failed ({type(error).__name__}); see its log.")
    finally:
        connection.close()
