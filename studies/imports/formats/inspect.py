"""Logs of the Inspect evaluation framework, as a .eval archive or as JSON."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from pydantic import BaseModel, Field

from items.spec import LETTERS
from studies.imports.formats.logs import (
    checked_figure,
    clean,
    model_row,
    parse_json,
    partial_credit_note,
    shaped,
    stated_values,
)
from studies.imports.results import (
    Answer,
    File,
    FileFormat,
    FileResults,
    ImportOptions,
    SourceItem,
    Unanswered,
)
from studies.imports.wording import digest
from studies.trial_table.values import Status
from tablefiles.archives import Archive
from tablefiles.cells import checked_name, shown, some
from tablefiles.errors import InputError, option
from tablefiles.limits import MAX_INTEGER
from tablefiles.wording import agreeing


class Message(BaseModel):
    role: str = "user"
    content: str | list[dict[str, Any]] | None = None


class Completion(BaseModel):
    message: Message = Message()
    stop_reason: str | None = None


class _Output(BaseModel):
    choices: list[Completion] = []
    error: Any = None


class Score(BaseModel):
    value: Any = None
    answer: str | None = None
    explanation: str | None = None


class _Transcript(BaseModel):
    content: dict[str, str] = {}


class LogSample(BaseModel):
    id: int | str
    epoch: int = Field(1, ge=0, le=MAX_INTEGER)
    input: str | list[Message]
    choices: list[str] | None = None
    target: Any = None
    output: _Output = _Output()
    scores: dict[str, Score] | None = None
    metadata: dict[str, Any] | None = None
    error: Any = None
    invalidation: Any = None
    attachments: dict[str, str] = {}
    transcript: _Transcript = _Transcript()  # where older logs keep their attachments

    def resolved(self, text: object) -> str:
        scheme, _, name = str(text).partition("://")
        if scheme in ("attachment", "tc"):
            text = self.attachments.get(name) or self.transcript.content.get(name, text)
        return clean(text)

    def text_of(self, message: Message) -> str:
        if not isinstance(message.content, list):
            return self.resolved(message.content or "")
        parts = []
        for part in message.content:
            kind = str(part.get("type"))
            if kind == "text":
                parts.append(self.resolved(part.get("text", "")))
            elif kind in ("image", "audio", "video", "document"):
                parts.append(f"[{kind} {digest(self.resolved(part.get(kind)))}]")
        return "\n".join(parts)


class _Spec(BaseModel):
    model: str = Field(min_length=1)
    task: str = ""
    task_id: str = ""  # which a retry keeps
    run_id: str = ""
    created: str = ""


class _Metric(BaseModel):
    value: float | None = None


class _Summary(BaseModel):
    name: str = ""
    metrics: dict[str, _Metric] = {}


class _Summaries(BaseModel):
    scores: list[_Summary] = []


class Header(BaseModel):
    eval: _Spec
    status: str = "started"
    results: _Summaries | None = None
    samples: list[Any] | None = None


def _open_log(file: File) -> tuple[Header, list[LogSample]]:
    if file.members is None:
        header = shaped(Header, parse_json(file.read(), file.name), file.name, "Inspect")
        place = f"A sample of {file.name}"
        return header, [shaped(LogSample, each, place, "Inspect") for each in header.samples or ()]
    starts = [name for name in ("header.json", "_journal/start.json") if name in file.members]
    if not starts:
        raise InputError(f"{file.name} has no header, so it names no model. Copy the log again.")
    with file.open() as stream:
        archive = Archive(stream, file.name)

        def member(name: str) -> tuple[object, str, str]:
            place = f"{name} in {file.name}"
            return parse_json(archive.read(name), place), place, "Inspect"

        names = [name for name in archive.members if re.fullmatch(r"samples/.*\.json", name)]
        header = shaped(Header, *member(starts[0]))
        return header, [shaped(LogSample, *member(each)) for each in names]


_CREDIT = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_CREDIT |= {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_STOPS = {
    "max_tokens": Status.TRUNCATED,
    "model_length": Status.TRUNCATED,
    "content_filter": Status.REFUSED,
}


@dataclass
class _Log:
    created: str
    run: tuple[str, str]  # its cohort, and a name that a retry keeps
    scored: dict[tuple[str, int], bool] = field(default_factory=dict)  # by sample and epoch
    answers: list[Answer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_inspect(files: Sequence[File], options: ImportOptions) -> FileResults:
    stated = stated_values(options.mapping, "score", "item", "question")
    logs = sorted((_read_log(file, stated) for file in files), key=lambda log: log.created)
    # The log of a retry repeats the samples that were done, and adds the rest.
    latest = {(a.item.source, a.item.id, a.row.repeat): a for log in logs for a in log.answers}
    notes = [note for log in logs for note in log.notes]
    if not latest:
        advice = "If the run was not scored, run `inspect score` on the log first."
        raise InputError(" ".join(["There is no scored sample to import.", *notes, advice]))
    return FileResults(answers=list(latest.values()), notes=notes, unanswered=_unanswered(logs))


def _unanswered(logs: Sequence[_Log]) -> list[Unanswered]:
    runs: dict[tuple[str, str], dict[tuple[str, int], bool]] = defaultdict(dict)
    for log in logs:
        known = runs[log.run]
        known |= {
            sample: scored or known.get(sample, False) for sample, scored in log.scored.items()
        }
    return [Unanswered(*run, len(known) - sum(known.values())) for run, known in runs.items()]


def _read_log(file: File, stated: Mapping[str, str]) -> _Log:
    header, samples = _open_log(file)
    spec = header.eval
    run = spec.task_id or spec.run_id or digest(clean(spec.created or file.name))
    task = clean(spec.task).rpartition("/")[2]
    source = f"{spec.model} {task} {run}"
    log = _Log(
        spec.created, (model_row(spec.model, run, task, 0, stated).cohort, digest(clean(source)))
    )
    scorer = _scorer(file, samples, stated, log.notes)
    # A solver that shuffles reports letters in the sample's order, but showed another.
    explanations = (score.explanation or "" for each in samples for score in _scores(each).values())
    order_known = not any(text.startswith("Choices were shuffled") for text in explanations)
    missing = defaultdict(list)
    for sample in sorted(samples, key=lambda each: (str(each.id).zfill(20), each.epoch)):
        place = f"{file.name}, sample {clean(sample.id)}"
        score = _scores(sample).get(scorer)
        log.scored.setdefault((str(sample.id), sample.epoch), False)
        # A provider's filter or limit comes with an error too, but it is the sample's outcome.
        stopped = any(each.stop_reason in _STOPS for each in sample.output.choices[:1])
        if sample.error or (sample.output.error and not stopped) or sample.invalidation:
            missing["ended in an error or [was|were] invalidated"].append(clean(sample.id))
        elif score is None or (credit := _credit(score.value, scorer, place)) is None:
            missing["[has|have] no score"].append(clean(sample.id))
        else:
            row = model_row(spec.model, run[:8], task, credit, stated)
            row.repeat = sample.epoch
            log.scored[str(sample.id), sample.epoch] = True
            item = _item(sample, source, task, stated, place)
            log.answers.append(Answer(row, item, place, order_known=order_known))
            _put_reply(log.answers[-1], sample, score)
    if header.status != "success":
        log.notes.append(f"{file.name} is of a run that did not finish, so it may lack samples.")
    for why, ids in missing.items():
        lacking = agreeing(len(ids), f"[sample|samples] {why}, and [counts|count] as missing")
        log.notes.append(f"{file.name}: {lacking}, not as wrong: {some(list(dict.fromkeys(ids)))}.")
    log.notes += partial_credit_note(file.name, log.answers)
    log.notes += _against_summary(file, header, scorer, log.answers)
    return log


def _scores(sample: LogSample) -> dict[str, Score]:
    """By scorer. One that gives several values has each as SCORER.NAME."""
    scores = {}
    for name, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            for key, value in score.value.items():
                scores[clean(f"{name}.{key}")] = score.model_copy(update={"value": value})
        else:
            scores[clean(name)] = score
    return scores


def _scorer(
    file: File, samples: list[LogSample], stated: Mapping[str, str], notes: list[str]
) -> str:
    names = list(dict.fromkeys(name for sample in samples for name in _scores(sample)))
    if chosen := stated.get("score"):
        if names and chosen not in names:
            raise InputError(f"{file.name} has no score {shown(chosen)}, only: {some(names, 20)}.")
        return chosen
    if names[1:]:
        notes.append(
            f"Grades are those of the scorer {names[0]}. For another ({some(names[1:])}), "
            f"use {option('map', 'score=NAME')}."
        )
    return next(iter(names), "")


def _credit(value: object, scorer: str, place: str) -> float | None:
    if value is None:
        return None
    if isinstance(value, str) and (word := value if len(value) == 1 else value.lower()) in _CREDIT:
        return _CREDIT[word]
    try:
        credit = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        credit = math.inf
    if math.isnan(credit):
        return None
    if not 0 <= credit <= 1:
        raise InputError(
            f"{place}: the score {scorer} is {shown(clean(value))}, which is neither C, P, I or N "
            f"nor a number from 0 to 1. Name another scorer with {option('map', 'score=NAME')}."
        )
    return credit


def _item(
    sample: LogSample, source: str, task: str, stated: Mapping[str, str], place: str
) -> SourceItem:
    given = sample.input
    messages = [Message(content=given)] if isinstance(given, str) else given
    turns = [sample.text_of(message) for message in messages if message.role != "system"]
    system = [sample.text_of(message) for message in messages if message.role == "system"]
    options = tuple(map(clean, sample.choices or ()))
    metadata = sample.metadata or {}
    for name in filter(None, (stated.get("item"), stated.get("question"))):
        if name not in metadata:
            keys = some([clean(key) for key in metadata], 20) or "nothing"
            raise InputError(f"{place} has no {shown(name)} in its metadata, which holds {keys}.")
    id = checked_name(clean(metadata[stated["item"]] if stated.get("item") else sample.id))
    if stated.get("question"):
        turns = [clean(metadata[stated["question"]])]
    return SourceItem(
        source=source,
        id=id,
        text="\n".join(turns),
        options=options if len(options) <= len(LETTERS) else (),
        positional=id.isdigit() and not stated.get("item"),
        task=task,
        other_texts=(*turns[1:][-1:], *(["\n".join(system + turns)] if system else [])),
        detail=digest(json.dumps([system, metadata, None if options else sample.target])),
    )


def _put_reply(answer: Answer, sample: LogSample, score: Score) -> None:
    row, options = answer.row, answer.item.options
    completion = next(iter(sample.output.choices), Completion())
    row.answer = sample.resolved(score.answer or "")
    if score.answer is None:
        row.answer = sample.text_of(completion.message)
    letters = [letter.strip() for letter in row.answer.split(",")]
    if options and set(letters) <= set(LETTERS[: len(options)]):
        answer.chosen = tuple(LETTERS.index(letter) for letter in letters)
    if row.score or answer.chosen:
        return
    if completion.stop_reason in _STOPS:
        row.status = _STOPS[completion.stop_reason]
    elif not row.answer or score.value == "N":
        row.status = Status.UNPARSED


def _against_summary(
    file: File, header: Header, scorer: str, answers: list[Answer]
) -> Iterator[str]:
    credits = defaultdict(list)
    for answer in answers:
        credits[answer.item.id].append(answer.row.score or 0.0)
    for summary in header.results.scores if header.results and answers else ():
        metric = summary.metrics.get("accuracy") or summary.metrics.get("mean")
        if summary.name == scorer and metric and metric.value is not None:
            yield checked_figure(
                file.name, scorer, metric.value, fmean(map(fmean, credits.values()))
            )
            return


def _is_log(file: File) -> bool:
    return (
        any(re.match(r"header\.json$|_journal/|samples/.*_epoch_", n) for n in file.members or ())
        or file.path.suffix.lower() == ".eval"
        or file.shows(r"\A\s*\{", r'"eval"\s*:\s*\{', r'"(task|model)"\s*:')
    )


FORMAT = FileFormat("inspect", "Inspect logs", _is_log, read_inspect, priority=3)
