"""Item by item: people's answers beside the models' transcripts. Nothing here can be edited."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse

from model_runs.chat.completion import read_completion
from studies.grading import regrade
from studies.models import Grade, Study, Trial
from studies.protocol.fields import option_choices
from studies.protocol.steps import Measure
from studies.row_replies import Outcome, fill_row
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
    regrade(study)
    labels = {item.label for item in shown}
    grades = Grade.objects.filter(
        current=True,
        measure=Measure.ANSWER,
        trial__block__study=study,
        trial__entry__in=[entry for (_, entry), item in items.items() if item.label in labels],
        trial__respondent__preview=False,
        trial__respondent__excluded="",
    )
    cohort = "trial__respondent__cohort"
    groups = grades.values_list(
        "trial__block", "trial__entry", f"{cohort}__kind", f"{cohort}__simulated"
    ).annotate(right=Count("pk", filter=Q(correct=True)), graded=Count("correct"))
    right: Counter[tuple[Any, ...]] = Counter()
    graded = right.copy()
    for block, entry, kind, simulated, n_right, n_graded in groups:
        if item := items.get((block, entry)):
            right[item.label, kind, simulated] += n_right
            graded[item.label, kind, simulated] += n_graded
    return right, graded


def _one_item(request: HttpRequest, study: Study, items: Items, item: TableItem) -> HttpResponse:
    regrade(study)
    trials = of_items(answered_trials(study), items, [item.label])
    trials = trials.select_related("respondent__cohort").prefetch_related(
        "replies", "grades", "calls"
    )
    sides = [
        Paginator(trials.filter(respondent__cohort__kind=kind), ANSWERS_PER_PAGE) for kind in Kind
    ]
    page = max(sides, key=lambda side: side.count).get_page(request.GET.get("page"))
    people, models = (
        [*map(_shown, side.page(page.number))] if page.number <= side.num_pages else []
        for side in sides
    )
    stimulus = item.slot.entry.version.stimulus
    return study_page(
        request,
        study,
        "answers_to_item.html",
        title=f"Answers to {item.label}",
        stimulus=stimulus,
        options=option_choices(stimulus),
        key=item.slot.entry.version.keys.filter(current=True).first(),
        page=page,
        people=people,
        models=models,
    )


def _shown(trial: Trial) -> dict[str, Any]:
    row = TrialRow("", Kind.HUMAN, "", "")
    responses = {reply.response.measure: reply.response for reply in trial.replies.all()}
    verdicts = {Measure(g.measure): (g.correct, g.score) for g in trial.grades.all() if g.current}
    fill_row(row, Outcome(responses, verdicts, None))
    turns = [
        (json.loads(call.request)["messages"][-1]["content"], read_completion(call.response))
        for call in sorted(trial.calls.all(), key=lambda call: call.pk)
    ]
    return {"trial": trial, "row": row, "turns": turns}
