"""Read-only pages of answers: every item, one item side by side, and one trial in full."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.text import Truncator

from analysis.report.choice import Addresses, Choice
from items.media import without_files
from items.spec import LETTERS
from model_runs.chat.completion import read_completion
from studies.grading import Gradebook
from studies.keys import study_keys
from studies.models import Cohort, Reply, Respondent, Study, Trial
from studies.protocol.fields import ANSWER, RATING, option_choices
from studies.rights import Right
from studies.team import banks_for
from studies.trial_table.items import Items, TableItem, table_items
from studies.trial_table.replies import GradeCells, Outcome, cells_of
from studies.trial_table.stored import answered_trials, assigned_trials, of_items
from studies.trial_table.table import TrialRow
from studies.trial_table.values import Kind, Status
from yoked.web.base import study_page, study_tool, study_url
from yoked.web.data.reports import choice_in, options_in

PER_PAGE = 50
COMMONEST = 8
_MADE_UP_ID = re.compile("item-[0-9a-f]{10}")
Side = tuple[str, bool]
_SIDES: dict[Side, str] = {
    (Kind.HUMAN, False): "People",
    (Kind.MODEL, False): "Models",
    (Kind.HUMAN, True): "Simulated people",
    (Kind.MODEL, True): "Simulated models",
}
_OF_SIDE = ("respondent__cohort__kind", "respondent__cohort__simulated")
_STATUSES = {
    Status.ABSTAINED: "Abstained",
    Status.DECLINED: "Declined",
    Status.UNPARSED: "Could not be read",
    Status.REFUSED: "Filtered",
    Status.TRUNCATED: "Cut off",
    Status.TIMED_OUT: "Out of time",
}


class Tally(NamedTuple):
    side: Side
    number: int
    total: int

    @property
    def style(self) -> str:
        return "models" if self.side[0] == Kind.MODEL else ""


@dataclass(frozen=True)
class Reading:
    """A study's answers as a reader has narrowed them, with the report that they came from."""

    study: Study
    others: Sequence[Study]
    choice: Choice
    addresses: Addresses
    items: Items

    @classmethod
    def of(cls, request: HttpRequest, study: Study) -> "Reading":
        options = options_in(request, study)
        addresses = Addresses(options.query(), "", study_url(study, "answers"))
        return cls(study, options.others, choice_in(request), addresses, table_items(study))

    @property
    def named(self) -> dict[str, TableItem]:
        return {item.label: item for item in self.items.values()}

    @property
    def in_scope(self) -> list[TableItem]:
        holds = self.choice.holds
        return [
            i for i in self.named.values() if holds(i.slot.entry.dimension, i.slot.entry.function)
        ]

    @cached_property
    def cohorts(self) -> list[Cohort]:
        """Of each kind the chosen ones, or all if none is chosen."""
        cohorts = self.study.cohorts.all()
        for kind, names in ((Kind.HUMAN, self.choice.groups), (Kind.MODEL, self.choice.models)):
            if names:
                # A report of several studies adds the slug to a name that two of them have.
                own = [*names, *(name.removesuffix(f" [{self.study.slug}]") for name in names)]
                cohorts = cohorts.filter(~Q(kind=kind) | Q(name__in=own))
        return list(cohorts)

    def chosen(self, trials: QuerySet[Trial]) -> QuerySet[Trial]:
        return trials.filter(respondent__cohort__in=self.cohorts)

    def page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        shared = {
            "choice": self.choice,
            "chosen": [*self.choice.groups, *self.choice.models],
            "onward": self.addresses.report(self.choice).rstrip("?"),
        }
        return study_page(request, self.study, f"answers/{template}", **shared, **context)


@study_tool("answers", "Answers")
def answers(request: HttpRequest, study: Study) -> HttpResponse:
    reading = Reading.of(request, study)
    if "item" in request.GET:
        return _one_item(request, reading, request.GET["item"])
    wanted = request.GET.get("q", "").strip().casefold()
    found = [
        item
        for item in reading.in_scope
        if wanted in f"{item.label} {item.slot.entry.version.question}".casefold()
    ]
    by_trial = any(request.GET.get(name) for name in ("respondent", "cohort", "status"))
    lines = _by_trial if by_trial else _by_item
    kept = replace(reading.choice, dimension="", function="").parameters()
    if respondent := request.GET.get("respondent"):
        kept.append(("respondent", respondent))
    return reading.page(
        request,
        "items.html",
        title="Answers",
        has_items=bool(reading.items),
        by_trial=by_trial,
        kept=[*reading.addresses.fields, *kept],
        filters=_filters(request, reading),
        **lines(request, reading, found),
    )


def _filters(request: HttpRequest, reading: Reading) -> list[tuple[str, str, Any, str]]:
    """Each has its name, its label, its options and its value."""
    entries = [item.slot.entry for item in reading.items.values()]
    within = (each for each in entries if reading.choice.dimension in ("", each.dimension))
    cohorts = reading.study.cohorts.order_by("kind", "name")
    options = {
        ("dimension", "Dimension"): {e.dimension: e.dimension for e in entries if e.dimension},
        ("function", "Function"): {
            each.function: each.function for each in within if each.function
        },
        ("cohort", "Group or model"): {str(cohort.pk): cohort.name for cohort in cohorts},
        ("status", "Kind of reply"): {s.value: text for s, text in _STATUSES.items()},
    }
    if request.GET.get("respondent"):
        del options["cohort", "Group or model"]
    return [
        (name, label, own.items(), request.GET.get(name, ""))
        for (name, label), own in options.items()
        if own
    ]


def _by_item(request: HttpRequest, reading: Reading, found: list[TableItem]) -> dict[str, Any]:
    page = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    labels = {item.label for item in page}
    shown = {place: item.label for place, item in reading.items.items() if item.label in labels}
    sides_of = {each.pk: (each.kind, each.simulated) for each in reading.cohorts}
    counted = Q(
        trial__entry__in=[entry for _, entry in shown],
        trial__respondent__cohort__in=sides_of,
        trial__respondent__excluded="",
        trial__respondent__preview=False,
    )
    by = ("trial__block", "trial__entry", "trial__respondent__cohort")
    counts = Gradebook(reading.study).count_answers(counted, *by)
    right: Counter[tuple[str, Side]] = Counter()
    graded = right.copy()
    for (block, entry, cohort, correct), number in counts.items():
        if (label := shown.get((block, entry))) and correct is not None:
            graded[label, sides_of[cohort]] += number
            right[label, sides_of[cohort]] += number if correct else 0
    sides = [side for side in _SIDES if any(own == side for _, own in +graded)]
    lines = [
        (
            item,
            reading.addresses.answers(reading.choice, item.label),
            [Tally(side, right[item.label, side], graded[item.label, side]) for side in sides],
        )
        for item in page
    ]
    return {"page": page, "lines": lines, "sides": [_SIDES[side] for side in sides]}


def _number(text: str) -> int:
    """An id from an address. What is none matches no row."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else 0


def _by_trial(request: HttpRequest, reading: Reading, found: list[TableItem]) -> dict[str, Any]:
    study, asked, respondent = reading.study, request.GET, None
    trials = reading.chosen(assigned_trials(study))
    if len(found) < len(reading.named):
        entries = {item.slot.entry.pk for item in reading.items.values() if item in found}
        trials = trials.filter(entry__in=entries)
    if asked.get("respondent"):
        own = Respondent.objects.filter(cohort__study=study)
        respondent = get_object_or_404(own, pk=_number(asked["respondent"]))
        trials = trials.filter(respondent=respondent)
    if asked.get("cohort"):
        trials = trials.filter(respondent__cohort=_number(asked["cohort"]))
    if asked.get("status"):
        status = asked["status"] if asked["status"] in _STATUSES else ""
        trials = trials.filter(Exists(Reply.objects.filter(trial=OuterRef("pk"), status=status)))
    trials = trials.select_related("respondent__cohort").prefetch_related("replies")
    page = Paginator(trials, PER_PAGE).get_page(asked.get("page"))
    lines = [
        (reading.items.get((each["trial"].block_id, each["trial"].entry_id)), each)
        for each in _summaries(study, list(page))
    ]
    return {"page": page, "lines": lines, "respondent": respondent}


def _one_item(request: HttpRequest, reading: Reading, name: str) -> HttpResponse:
    study, choice, addresses = reading.study, reading.choice, reading.addresses
    elsewhere = [
        (other, f"{study_url(other, 'answers')}?{urlencode({'item': label})}")
        for other in reading.others
        if (label := _label_in(other, table_items(other).values(), name))
    ]
    if not (item := reading.named.get(_label_in(study, reading.items.values(), name))):
        if elsewhere:
            return redirect(elsewhere[0][1])
        raise Http404
    trials = reading.chosen(of_items(answered_trials(study), reading.items, [item.label]))
    trials = trials.select_related("respondent__cohort").prefetch_related("replies", "calls")
    sides = [Paginator(trials.filter(respondent__cohort__kind=kind), PER_PAGE) for kind in Kind]
    page = max(sides, key=lambda side: side.count).get_page(request.GET.get("page"))
    people, models = (
        _summaries(study, list(side.page(page.number)) if page.number <= side.num_pages else [])
        for side in sides
    )
    for each in models:
        calls = sorted(each["trial"].calls.all(), key=lambda call: call.pk)
        each["turns"] = [
            (_messages(call.request)[-1][1], read_completion(call.response))
            for call in calls
            if not call.set_aside
        ]
    labels = [each.label for each in reading.in_scope]
    place = labels.index(item.label) if item.label in labels else -2
    steps = {"Previous item": place - 1, "Next item": place + 1}
    to_report = study_url(study, "report") + addresses.report(choice)
    return reading.page(
        request,
        "item.html",
        title=f"Answers to {_called(item)}",
        back=to_report if choice.narrows_items else addresses.answers(choice),
        back_to=f"Results in {choice.function or choice.dimension}"
        if choice.narrows_items
        else "All items",
        neighbours=[
            (label, addresses.answers(choice, labels[at]))
            for label, at in steps.items()
            if 0 <= at < len(labels)
        ],
        elsewhere=elsewhere,
        page=page,
        people=people,
        models=models,
        **_question(request, study, item.slot.entry),
        **_commonest(reading, item),
    )


def _called(item: TableItem) -> str:
    """By its id, unless that was made from its text and so means nothing to a reader."""
    question = " ".join(without_files(item.slot.entry.version.question).split())
    if question and _MADE_UP_ID.fullmatch(item.label):
        return f"“{Truncator(question).chars(70)}”"
    return item.label


def _label_in(study: Study, items: Iterable[TableItem], name: str) -> str:
    """A report of several studies adds the slug to an id that two of them use differently."""
    labels = {item.label for item in items}
    return next((n for n in (name, name.removesuffix(f"@{study.slug}")) if n in labels), "")


def _question(request: HttpRequest, study: Study, entry: Any) -> dict[str, Any]:
    stimulus = entry.version.stimulus
    readable = banks_for(request.user, Right.READ).filter(pk=entry.version.item.bank_id).exists()
    return {
        "entry": entry,
        "stimulus": stimulus,
        "options": option_choices(stimulus),
        "key": study_keys(study).filter(version=entry.version).first(),
        "key_page": reverse("admin:item", args=[entry.pk])
        if readable and stimulus.question
        else "",
    }


def _commonest(reading: Reading, item: TableItem) -> dict[str, Any]:
    trials = of_items(answered_trials(reading.study), reading.items, [item.label])
    trials = reading.chosen(trials.filter(respondent__excluded="")).order_by()
    replies = Reply.objects.filter(trial__in=trials, measure__in=(ANSWER, RATING))
    counts: dict[str, Counter[Side]] = {}
    of_side = (f"trial__{column}" for column in _OF_SIDE)
    lines = replies.order_by().values_list("status", "value", *of_side).annotate(Count("pk"))
    for status, value, kind, simulated, number in lines:
        counts.setdefault(_STATUSES.get(status, value), Counter())[kind, simulated] += number
    totals = sum(counts.values(), Counter[Side]())
    sides = [side for side in _SIDES if totals[side]]

    def share(answer: str) -> float:
        return sum(counts[answer][side] / totals[side] for side in sides)

    order = sorted(counts, key=lambda answer: (-share(answer), answer))[:COMMONEST]
    texts = dict(zip(LETTERS, item.slot.entry.version.stimulus.options, strict=False))
    return {
        "sides": [_SIDES[side] for side in sides],
        "commonest": [
            (a, texts.get(a, ""), [Tally(s, counts[a][s], totals[s]) for s in sides]) for a in order
        ],
    }


def _summaries(study: Study, trials: list[Trial]) -> list[dict[str, Any]]:
    grades = Gradebook(study).of(Q(trial__in=trials)) if trials else {}
    return [_summary(trial, grades[trial.pk]) for trial in trials]


def _summary(trial: Trial, grades: Mapping[str, GradeCells]) -> dict[str, Any]:
    """What answers/summary.html shows. A trial that was not reached has no row."""
    responses = {reply.response.measure: reply.response for reply in trial.replies.all()}
    if responses.keys().isdisjoint((ANSWER, RATING)):
        return {"trial": trial, "row": None}
    row = TrialRow("", Kind.HUMAN, "", "", **cells_of(Outcome(responses, dict(grades))))
    return {"trial": trial, "row": row, "status": _STATUSES.get(row.status, "")}


def _messages(request: str) -> list[tuple[str, str]]:
    return [(each["role"], each["content"]) for each in json.loads(request)["messages"]]


@study_tool("trial", under="Answers", route="trials/<int:pk>/")
def one_trial(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    trial = get_object_or_404(Trial.objects.filter(block__study=study), pk=pk)
    reading = Reading.of(request, study)
    item = reading.items.get((trial.block_id, trial.entry_id))
    label = item.label if item else str(trial.entry)
    calls = [
        (call, messages[:-1], messages[-1][1], read_completion(call.response))
        for call in trial.calls.order_by("pk")
        for messages in [_messages(call.request)]
    ]
    cohort, grades = trial.respondent.cohort, Gradebook(study).of(Q(trial=trial))[trial.pk]
    who = cohort.name if cohort.kind == Kind.MODEL else trial.respondent.name
    return reading.page(
        request,
        "trial.html",
        title=f"{who} on {_called(item) if item else label}",
        back=reading.addresses.answers(reading.choice, label if item else ""),
        trial=trial,
        each=_summary(trial, grades),
        replies=trial.replies.order_by("pk"),
        grades=trial.grades.select_related("key").order_by("pk"),
        standing=grades.items(),
        calls=calls,
        **_question(request, study, trial.entry),
    )
