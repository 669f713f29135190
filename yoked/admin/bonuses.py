"""Set a study's bonus, see what people have earned, and download the files to pay from."""

from decimal import Decimal
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from items.errors import InputError
from participants.recruitment import bonus_files
from participants.recruitment.bonus_terms import (
    BonusForm,
    bonus_terms,
    remove_bonus,
    rounded,
    set_bonus,
    written,
)
from participants.recruitment.models import BonusFile, BonusScheme
from studies.models import Study
from yoked.admin.base import CSV, attempt, study_page, study_tool
from yoked.admin.recruitment import ids_context, note_ids_seen, require_ids
from yoked.downloads import attachment


@study_tool("bonuses", "Bonuses", changes=True)
def bonuses(request: HttpRequest, study: Study) -> HttpResponse:
    scheme = BonusScheme.objects.filter(study=study).first()
    if "file" in request.POST:
        return _act_on_file(request, study)
    if "leave_out" in request.POST or "put_back" in request.POST:
        return _choose_people(request, study)
    if "make" in request.POST and scheme:
        attempt(request, partial(bonus_files.make_bonus_files, scheme), "Ready to download below.")
        return redirect(request.path)
    if "remove" in request.POST:
        attempt(request, partial(remove_bonus, study), "The study pays no bonus now.")
        return redirect(request.path)
    form = BonusForm(request.POST or None, initial=_initial(scheme))
    if form.is_valid():
        try:
            scheme = set_bonus(study, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            done = f"Set a bonus of up to {written(scheme.maximum, scheme.currency)}."
            admin.site.get_model_admin(Study).log_change(request, study, done)
            messages.success(request, done)
            return redirect(request.path)
    return study_page(
        request,
        study,
        "bonuses.html",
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


def _choose_people(request: HttpRequest, study: Study) -> HttpResponse:
    if "leave_out" in request.POST:
        change, ids, done = bonus_files.leave_out, request.POST["leave_out"], "Left out of"
    else:
        change, ids, done = bonus_files.put_back, request.POST["put_back"], "Put back into"
    people = {int(id) for id in ids.split(",") if id.isdecimal() and len(id) < 19}
    attempt(request, partial(change, study, people), f"{done} the next bonus file.")
    return redirect(request.get_full_path())


def _files(study: Study) -> QuerySet[BonusFile]:
    return BonusFile.objects.filter(cohort__study=study).select_related("cohort")


def _summary(file: BonusFile) -> dict[str, Any]:
    amounts = list(bonus_files.payments(file).values_list("amount", flat=True))
    return {
        "file": file,
        "people": len(amounts),
        "total": written(sum(amounts, Decimal(0)), file.currency),
    }


def _act_on_file(request: HttpRequest, study: Study) -> HttpResponse:
    file = {str(file.pk): file for file in _files(study)}.get(request.POST["file"])
    if file is None:
        raise Http404
    if "discard" in request.POST:
        attempt(request, partial(bonus_files.discard, file), "Its people are in no file again.")
        return redirect(request.path)
    return _download(request, study, file, again="again" in request.POST)


def _download(request: HttpRequest, study: Study, file: BonusFile, *, again: bool) -> HttpResponse:
    if file.recruiter:
        require_ids(request, study)
    try:
        text = bonus_files.download(file, request.user.get_username(), again=again)
    except InputError as error:
        messages.warning(request, str(error))
        return redirect(request.path)
    if file.recruiter:
        note_ids_seen(request, study, str(file))
    done = f"Downloaded {file} again." if again else f"Downloaded {file}."
    admin.site.get_model_admin(Study).log_change(request, study, done)
    name = f"{study.slug}-bonuses-{file.pk}{'-COPY' if again else ''}.csv"
    return HttpResponse(text, CSV, headers=attachment(name))
