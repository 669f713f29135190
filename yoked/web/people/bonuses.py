"""Set a study's bonus, and make the files that it is paid from."""

from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from participants.pages.timing import whole_number
from participants.recruitment import bonus_files
from participants.recruitment.bonus_terms import BonusForm, bonus_terms, rounded, written
from participants.recruitment.models import BonusFile, BonusScheme
from studies.models import Study
from studies.rights import Right
from yoked.web.base import CSV, refusals_on, refusals_shown, study_page, study_tool
from yoked.web.people.recruitment import ids_context
from yoked.workflows.downloads import attachment
from yoked.workflows.services import recruitment as workflows


@study_tool("bonuses", "Bonuses", under="Recruitment", needs=Right.CHANGE)
def bonuses(request: HttpRequest, study: Study) -> HttpResponse:
    scheme = BonusScheme.objects.filter(study=study).first()
    form = BonusForm(request.POST or None, initial=_initial(scheme))
    if request.POST.keys() & {"file", "leave_out", "put_back", "make", "remove"}:
        with refusals_shown(request):
            if download := _press(request, study, scheme):
                return download
        return redirect(request.get_full_path())
    if form.is_valid():
        with refusals_on(form):
            messages.success(request, workflows.set_bonus(request.user, study, **form.cleaned_data))
            return redirect(request.path)
    return study_page(
        request,
        study,
        "people/bonuses.html",
        title="Bonuses",
        form=form,
        terms=bonus_terms(study),
        promised=written(scheme.promised, scheme.currency) if scheme and scheme.promised else "",
        files=[_summary(file) for file in _files(study)],
        **ids_context(request, study, "the list of bonuses"),
        **(_unpaid(scheme) if scheme else {}),
    )


def _initial(scheme: BonusScheme | None) -> dict[str, Any]:
    if scheme is None:
        return {}
    maximum = rounded(scheme.maximum, scheme.currency)
    return {"rule": scheme.rule, "maximum": maximum, "currency": scheme.currency}


def _unpaid(scheme: BonusScheme) -> dict[str, Any]:
    earned = bonus_files.earnings(scheme)
    due = [each for each in earned if each.due]
    total = sum((each.due for each in due), Decimal(0))
    people = [each.enrolment.respondent for each in due]
    return {
        "unpaid": [(each, _amount(each, scheme.currency)) for each in earned],
        "due": len(due),
        "total": written(total, scheme.currency),
        "excluded": [person.pk for person in people if person.excluded],
    }


def _amount(earning: bonus_files.Earning, currency: str) -> str:
    if earning.amount is None:
        return "Waits until all their answers are graded"
    rest = written(earning.amount - earning.filed, currency)
    if earning.filed:
        return f"{rest} more: an earlier file's {written(earning.filed, currency)} fell short"
    return rest


def _files(study: Study) -> QuerySet[BonusFile]:
    return BonusFile.objects.filter(cohort__study=study).select_related("cohort")


def _summary(file: BonusFile) -> dict[str, Any]:
    amounts = list(bonus_files.payments(file).values_list("amount", flat=True))
    return {
        "file": file,
        "people": len(amounts),
        "total": written(sum(amounts, Decimal(0)), file.currency),
    }


def _press(request: HttpRequest, study: Study, scheme: BonusScheme | None) -> HttpResponse | None:
    """Do what a button says. Returns a file, if it asked for one."""
    user, posted = request.user, request.POST
    if "file" in posted:
        file = get_object_or_404(_files(study), pk=whole_number(posted["file"]) or 0)
        if "discard" not in posted:
            text = workflows.download_bonus_file(user, file, again="again" in posted)
            name = f"{study.slug}-bonuses-{file.pk}{'-COPY' if 'again' in posted else ''}.csv"
            return HttpResponse(text, CSV, headers=attachment(name))
        workflows.discard_bonus_file(user, file)
        messages.success(request, "Its people are in no file again.")
    elif ids := posted.get("leave_out") or posted.get("put_back"):
        paid = "leave_out" not in posted
        workflows.choose_payees(
            user, study, {*filter(None, map(whole_number, ids.split(",")))}, paid
        )
        done = "Put back into" if paid else "Left out of"
        messages.success(request, f"{done} the next bonus file.")
    elif "make" in posted and scheme:
        workflows.make_bonus_files(user, scheme)
        messages.success(request, "Ready to download below.")
    elif "remove" in posted:
        workflows.remove_bonus(user, study)
        messages.success(request, "The study pays no bonus now.")
    return None
