"""Item by item: people's answers beside the models' transcripts. Nothing here can be edited."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse

from model_runs.chat.completion import read_completion
from studies.grading import Gradebook
from studies.keys import study_keys
from studies.models import Study, Trial
from studies.protocol.fields import ANSWER, option_choices
from studies.row_replies import Outcome, Verdict, fill_row
from studies.trial_row import Kind, TrialRow
from studies.trial_table import TableItem, answered_trials, of_items, table_items
from yoked.admin.base import study_page, study_tool

ITEMS_PER_PAGE = 50
ANSWERS_PER_PAGE = 50
_SIDES = {
    (Kind.HUMAN, False): "People",
    (Kind.MODEL, False): "Models",
    (Kind.HUMAN, True): "Simulated people",
    (Kind.MODEL, True): "Simulated models",
}
Items = dict[tuple[int, int], TableItem]


@study_tool("answers", "Answers side by side")
def answers(request: HttpRequest, study: Study) -> HttpResponse:
    items = table_items(study)
    named = {item.label: item for item in items.values()}
    if "item" in request.GET:
        if request.GET["item"] not in named:
            raise Http404
        return _one_item(request, study, items, named[request.GET["item"]])
    wanted = request.GET.get("q", "").strip().casefold()
    found = [
        item
        for item in named.values()
        if wanted in f"{item.label} {item.slot.entry.version.question}".casefold()
    ]
    page = Paginator(found, ITEMS_PER_PAGE).get_page(request.GET.get("page"))
    right, graded = _tallies(study, items, list(page))
    sides = [side for side in _SIDES if any(key[1:] == side for key in graded)]
    lines = [
        (item, [f"{right[key]:,} of {graded[key]:,}" if graded[key] else "" for key in keys])
        for item in page
        for keys in [[(item.label, *side) for side in sides]]
    ]
    context = {"page": page, "lines": lines, "sides": [_SIDES[side] for side in sides]}
    return study_page(request, study, "answers.html", title="Answers side by side", **context)


def _tallies(
    study: Study, items: Items, shown: Sequence[TableItem]
) -> tuple[Counter[tuple[Any, ...]], Counter[tuple[Any, ...]]]:
    """Right answers and graded ones, by item, kind and whether they are simulated."""
    labels = {item.label for item in shown}
    trials = of_items(answered_trials(study), items, labels).filter(respondent__excluded="")
    grades = Gradebook(study).of(Q(trial__in=trials.order_by(), measure=ANSWER))
    right: Counter[tuple[Any, ...]] = Counter()
    graded = right.copy()
    for pk, block, entry, kind, simulated in trials.values_list(
        "pk", "block", "entry", "respondent__cohort__kind", "respondent__cohort__simulated"
    ):
        correct, _ = grades[pk].get(ANSWER, (None, None))
        right[items[block, entry].label, kind, simulated] += correct is True
        graded[items[block, entry].label, kind, simulated] += correct is not None
    return right, graded


def _one_item(request: HttpRequest, study: Study, items: Items, item: TableItem) -> HttpResponse:
    trials = of_items(answered_trials(study), items, [item.label])
    trials = trials.select_related("respondent__cohort").prefetch_related("replies", "calls")
    sides = [
        Paginator(trials.filter(respondent__cohort__kind=kind), ANSWERS_PER_PAGE) for kind in Kind
    ]
    page = max(sides, key=lambda side: side.count).get_page(request.GET.get("page"))
    listed = [
        list(side.page(page.number)) if page.number <= side.num_pages else [] for side in sides
    ]
    grades = Gradebook(study).of(Q(trial__in=[trial for side in listed for trial in side]))
    people, models = ([_shown(trial, grades[trial.pk]) for trial in side] for side in listed)
    stimulus = item.slot.entry.version.stimulus
    return study_page(
        request,
        study,
        "answers_to_item.html",
        title=f"Answers to {item.label}",
        stimulus=stimulus,
        options=option_choices(stimulus),
        key=study_keys(study).filter(version=item.slot.entry.version).first(),
        page=page,
        people=people,
        models=models,
    )


def _shown(trial: Trial, verdicts: dict[str, Verdict]) -> dict[str, Any]:
    row = TrialRow("", Kind.HUMAN, "", "")
    responses = {reply.response.measure: reply.response for reply in trial.replies.all()}
    fill_row(row, Outcome(responses, verdicts, None))
    turns = [
        (json.loads(call.request)["messages"][-1]["content"], read_completion(call.response))
        for call in sorted(trial.calls.all(), key=lambda call: call.pk)
    ]
    return {"trial": trial, "row": row, "turns": turns}
