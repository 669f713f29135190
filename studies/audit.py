"""Keep a record of who exported, excluded, regraded or looked at identities."""

from typing import Any

from django.db import transaction

from studies.grading import regrade_soon
from studies.imports.trial_cells import read_exclusion
from studies.models import AuditEntry, Respondent, Study

Action = AuditEntry.Action
COMMAND_LINE = "command line"


def record(
    study: Study, user: Any, action: Action, detail: str, respondent: Respondent | None = None
) -> AuditEntry:
    """`user` is None on the command line. An entry about a respondent is erased with them, so
    name nobody in the `detail` of any other, and never put an identity there."""
    actor = user.get_username() if user else COMMAND_LINE
    return AuditEntry.objects.create(
        study=study, actor=actor, action=action, detail=detail, respondent=respondent
    )


@transaction.atomic
def set_exclusion(respondent: Respondent, reason: str, user: Any) -> None:
    """Leave a respondent out of analysis; an empty reason brings them back."""
    if reason and not read_exclusion(reason):
        reason = f"“{reason}”"  # or an export would say “excluded: no”, and be imported so
    row = Respondent.objects.filter(pk=respondent.pk)
    before = row.select_for_update().values_list("excluded", flat=True).first()
    if before is None or before == reason:
        return
    row.update(excluded=reason)  # only this column: the person may be finishing at this moment
    detail = f"Excluded: {reason}" if reason else f"Undid the exclusion for: {before}"
    record(respondent.cohort.study, user, Action.EXCLUSION, detail, respondent)
    regrade_soon(respondent.cohort.study)  # a judge grades an item by those who count
