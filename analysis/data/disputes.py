"""Find the grades that are in dispute. One answer to one item has one grade, whoever gave it."""

import numpy as np
import pandas as pd

from analysis.stats.arrays import Flags, Floats, Ints
from studies.trial_table.table import TrialTable
from studies.trial_table.values import Origin, Status

REMEDY = (
    "Have one grader mark everyone: in a study that holds the items, choose “Regrade imported "
    "answers” (`regrade` in the command line and the API). Across studies, use one judge or none."
)
JUDGE = "judge"
VERDICTS = (JUDGE, "manual")
CREDIT_DIGITS = 2  # files round partial credit


def disputed(table: TrialTable) -> Flags:
    """For each row, whether another cohort's grader gave its answer another grade, or may well do
    so. Simulated respondents never put the grade of a real one in doubt."""
    answers = _answers(table)
    simulated = table.equals("origin", Origin.SIMULATED)
    found = table.equals("disputed", True)
    if answers.empty:
        return found
    found[_in_doubt(answers[~simulated[answers.index]])] = True
    if simulated.any():
        alike = answers.groupby(["item", "text"]).ngroup()
        touched = answers.index[alike.isin(alike[_in_doubt(answers)])]
        found[touched[simulated[touched]]] = True
    return found


def disputed_conditions(table: TrialTable) -> Flags:
    """For each row, whether another cohort got another F1 for naming the same conditions."""
    found = np.zeros(len(table), dtype=bool)
    if table.stores("conditions") and table.stores("conditions_f1"):
        named = _conditions(table)
        found[named.index[_vary(named, "credit", "text") & _vary(named, "cohort", "text")]] = True
    return found


def agreed(table: TrialTable, doubted: Ints, others: Ints) -> Flags:
    """Which of the doubted rows are no matter of dispute with the other rows: those have the same
    grader on the item, and give the same reply the same grade. Only a third cohort disagrees."""
    both, count = table.take(np.concatenate([doubted, others])), len(doubted)
    found = graded_answers(both)[:count] | ~both.equals("disputed", True)[:count]
    answers = _answers(both)
    for replies, keys, column in (
        (answers, ["item"], "grader"),
        (answers, ["item", "text"], "credit"),
        (_conditions(both), ["item", "text"], "credit"),
    ):
        own, theirs = replies[replies.index < count], replies[replies.index >= count]
        met = own.join(theirs.groupby(keys)[column].agg(["min", "max"]), on=keys, how="inner")
        found[met.index[met["min"].ne(met[column]) | met["max"].ne(met[column])]] = False
    return found


def credit_of(table: TrialTable) -> Floats:
    score = table.numbers("score")
    return np.where(np.isnan(score), table.numbers("correct"), score).round(CREDIT_DIGITS)


def graded_answers(table: TrialTable) -> Flags:
    """The rows that have both an answer and a grade, on an item that has an answer."""
    recorded = table.equals("status", Status.GIVEN) & table.where("answer", str.strip)
    return np.asarray(recorded & ~np.isnan(credit_of(table)) & (table.numbers("answerable") != 0))


def _answers(table: TrialTable) -> pd.DataFrame:
    """The graded answers, indexed by their place in the table."""
    places = np.flatnonzero(graded_answers(table))
    table = table.selected(("answer", "cohort", "grader", "score", "correct")).take(places)
    texts, text = table.coded("answer")
    exact = pd.Series([" ".join(each.split()) for each in texts], dtype=object)
    columns = {
        **{name: table.coded(name)[1] for name in ("item", "cohort", "grader")},
        "exact": pd.factorize(exact)[0][text],
        "text": pd.factorize(exact.map(str.casefold))[0][text],
        "credit": credit_of(table),
        "stated": table.where("grader", bool),
        "judged": table.equals("grader", JUDGE),
        "verdict": table.where("grader", VERDICTS.__contains__),
    }
    return pd.DataFrame(columns, places, copy=False)


def _conditions(table: TrialTable) -> pd.DataFrame:
    """The conditions that were named and graded, indexed by their place in the table."""
    named = pd.DataFrame(
        {
            **{name: table.coded(name)[1] for name in ("item", "cohort")},
            "text": table.coded("conditions")[1],
            "credit": table.numbers("conditions_f1").round(CREDIT_DIGITS),
        }
    )
    return named[table.where("conditions", bool)].dropna()


def _in_doubt(answers: pd.DataFrame) -> Ints:
    """Places in the table."""
    varying = answers[_vary(answers, "credit", "text")]
    judged = answers[answers["item"].isin(answers.loc[answers["judged"], "item"])]
    return np.union1d(varying.index[_conflicting(varying)], judged.index[_unseen_by_judge(judged)])


def _vary(answers: pd.DataFrame, column: str, text: str) -> "pd.Series[bool]":
    """Whether a column's values differ among the like answers to an item."""
    alike = answers.groupby(["item", text])[column]
    return alike.transform("min") != alike.transform("max")


def _conflicting(answers: pd.DataFrame) -> "pd.Series[bool]":
    """Among answers whose grades vary. One known grader may well tell "co" from "Co"."""
    one_grader = answers["stated"] & ~_vary(answers, "grader", "text")
    conflict = _vary(answers, "cohort", "text") & ~one_grader
    conflict |= _vary(answers, "credit", "exact") & _vary(answers, "cohort", "exact")
    # A grade from an unknown grader gives way to that of the known ones, if they agree.
    credit = answers["credit"]
    known = credit.where(answers["stated"]).groupby([answers["item"], answers["text"]])
    return conflict & ~(known.transform("min").eq(credit) & known.transform("max").eq(credit))


def _unseen_by_judge(answers: pd.DataFrame) -> "pd.Series[bool]":
    """Where a judge grades an item for some cohorts only, the others' answers await it. A judge
    is there to accept more than a rule, so what a rule accepts is not in doubt."""

    def beside(column: str, key: str) -> "pd.Series[bool]":
        return answers.groupby(["item", key])[column].transform("any").astype(bool)

    right_by_rule = answers["stated"] & answers["credit"].eq(1)
    return ~(beside("judged", "cohort") | beside("verdict", "text") | right_by_rule)
