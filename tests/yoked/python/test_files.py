"""`yoked.analyse`, `yoked.read_trials` and `yoked analyze FILE`."""

import json
import os
import subprocess
import sys
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import yoked
from analysis.results import analyse as analyse_rows
from studies.imports.formats import known_formats
from studies.imports.trial_file import read_trial_file
from studies.models import Study
from tests.conftest import YOKED
from tests.studies.imports import files
from tests.support.shared import ROOT
from yoked.python.reading import LISTS, OPTION_TYPES
from yoked.workflows.options import ResultImportForm

CASES = ROOT / "tests/studies/imports/cases"
RELEASED = ROOT / "tests/released/0.1.0/trials.csv"
RIGHT = {"1": "110101", "2": "100111", "3": "011100", "bot": "111101"}
CSV = "respondent,kind,cohort,item,correct,confidence\n" + "".join(
    f"{who},{'model,bot' if who == 'bot' else 'human,people'},{item},"
    f"{'' if (who, item) == ('2', 3) else right},{'' if item == 1 else 0.3 + item / 8}\n"
    for who, pattern in RIGHT.items()
    for item, right in enumerate(pattern)
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "trials.csv").write_text(CSV)
    return tmp_path / "trials.csv"


@pytest.fixture
def frame(path):
    return pd.read_csv(path)


def files_in(folder):
    """A PDF's font is named anew by each process, and the page holds the PDFs."""
    return {
        path.relative_to(folder): path.suffix in (".pdf", ".html") or path.read_bytes()
        for path in folder.rglob("*.*")
    }


def script(code, folder, *program):
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("DJANGO_", "DATABASE_"))}
    variables["YOKED_DATA_DIR"] = str(folder / "site")
    command = program or [sys.executable, "-c", code]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def mixed(column):
    ways = [bool, float, np.int64, lambda x: str(int(x)), Decimal]
    cells = [pd.NA if pd.isna(x) else ways[n % 5](x) for n, x in enumerate(column)]
    return pd.Series(cells, dtype=object)


AS_ANALYSTS_HAVE_IT = {
    "as read": lambda f: f,
    "nullable": lambda f: f.convert_dtypes().astype({"correct": "boolean"}),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects and None": lambda f: f.astype(object).where(f.notna(), None),
    "mixed types": lambda f: f.assign(correct=mixed(f.correct)),
    "categoricals": lambda f: f.astype("category"),
    "narrow floats": lambda f: f.astype({"item": float, "confidence": "float32"}),
    "narrow categories": lambda f: f.astype({"confidence": "float32"}).astype("category"),
    "narrow objects": lambda f: f.assign(
        confidence=pd.Series([np.float32(x) for x in f.confidence], dtype=object)
    ),
    "letter case": lambda f: f.assign(kind=f.kind.str.title()).rename(columns=str.upper),
    "ids in the index": lambda f: f.set_index(["respondent", "item"]),
    "ids in both": lambda f: f.set_index("item", drop=False),
    "shuffled": lambda f: f.sample(frac=1, random_state=1),
    "dictionaries": lambda f: f.to_dict("records"),
    "trial rows": lambda f: read_trial_file(CSV.encode(), "trials.csv").rows,
    "read by Yoked": yoked.read_trials,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", AS_ANALYSTS_HAVE_IT.values(), ids=AS_ANALYSTS_HAVE_IT)
def test_a_dataframe_gives_the_trials_of_its_file(change, frame, path):
    def ordered(trials):
        return yoked.read_trials(trials).sort_values(["respondent", "item"], ignore_index=True)

    assert_frame_equal(ordered(change(frame)), ordered(path), check_exact=True)


def test_a_dataframe_gives_the_figures_of_its_file_and_is_left_as_it_was(frame, path):
    frame = frame.assign(
        seen=pd.Timestamp.now(), more=[[np.array(1), {"a": object()}]] * len(frame)
    )
    frame[7] = 1.5
    before = frame.copy()
    with pytest.warns(yoked.InputWarning, match='"seen", "more", "7"') as caught:
        results = yoked.analyze(frame)
    assert caught[0].filename == __file__
    assert_frame_equal(frame, before)
    scores = results.scores.query("metric == 'accuracy'").set_index("cohort").estimate
    assert scores["bot"] == pytest.approx(5 / 6)
    assert_frame_equal(results.comparisons, yoked.analyse(path).comparisons)
    assert_frame_equal(results.scores, analyse_rows(frame).scores)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(confidence=[0.5, 80] + [0.5] * 22), 'row 1, column "confidence"'),
        (lambda f: f.assign(correct=[1] * 23 + [2])[5:], 'row 23, column "correct"'),
        (
            lambda f: f.assign(correct=["row 2"] + [1] * 23).set_index(["respondent", "item"]),
            r"""row \('1', 0\), column "correct": "row 2\"""",
        ),
        (lambda f: pd.concat([f, f[:1].assign(correct=0)]), r"row iloc\[24\].*row iloc\[0\]"),
        (lambda f: f.assign(item=f.item.where(f.index != 4)), 'row 4, column "item": it is empty'),
        (lambda f: f.assign(confidence=np.inf), 'row 0, column "confidence"'),
        (lambda f: f.drop(columns="kind"), '`map={"kind": "COLUMN"}`.*`map={"kind": "=VALUE"}`'),
        (lambda f: f.set_index("item").rename_axis(None), "no column for: item.*`rename_axis`"),
        (lambda f: "", "path is empty"),
        (lambda f: f[:0], "no rows"),
        (lambda f: pd.concat([f, f.correct], axis=1), 'two columns called "correct"'),
        (lambda f: f.pivot(index="item", columns="respondent"), "several levels"),
        (lambda f: f.correct, "This Series is none of them"),
        (lambda f: None, "This NoneType is none of them"),
        (lambda f: "absent.csv", "absent.csv does not exist"),
    ],
)
def test_bad_input_is_refused_with_its_place(change, message, frame):
    with pytest.raises(yoked.InputError, match=message) as refusal:
        yoked.analyse(change(frame))
    assert "⟦" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "spss"}, "`format` is one of .*jspsych"),
        ({"fromat": "trials"}, "`fromat` is not an option"),
        ({"map": ["kind==human"]}, '`map` takes .* `map={"item": "question_id"}`'),
        ({"confidence_scale": "100"}, "`confidence_scale` takes a number"),
        ({"decimal": ";"}, "`decimal` is"),
    ],
)
def test_a_bad_option_is_named_as_an_argument(options, message, path):
    with pytest.raises(yoked.InputError, match=message):
        yoked.read_trials(path, **options)


def test_a_timedelta_is_read_in_milliseconds(frame):
    times = pd.to_timedelta([1.001, None] * 12, unit="s")
    assert yoked.read_trials(frame.assign(rt_ms=times)).rt_ms.dropna().tolist() == [1001] * 12


def test_the_options_are_those_of_an_import(frame):
    assert {LISTS.get(name, name) for name in OPTION_TYPES} == set(ResultImportForm.base_fields)
    bare = frame.drop(columns=["kind", "cohort"]).rename(columns={"respondent": "who"})
    read = yoked.read_trials(bare, map={"respondent": "who", "kind": "=human"}, cohort="class")
    assert set(read.cohort) == {"class"} and set(read.respondent) == set(RIGHT)


QUESTIONS = [(f"What is {n} + 1?", n % 3 > 0) for n in range(6)]
SAMPLES = {
    "trials": (RELEASED, {}),
    "inspect": (
        {
            "log.json": files.json_log(
                [files.sample(n, q, "C" if ok else "I") for n, (q, ok) in enumerate(QUESTIONS)]
            )
        },
        {},
    ),
    "lm-eval": (
        {
            files.SAMPLES: files.json_lines(
                files.generated(n, q, "2", exact_match=ok) for n, (q, ok) in enumerate(QUESTIONS)
            )
        },
        {"cohort": "small"},
    ),
    "mmb": (
        {
            "haiku Overhyp.csv": "Item,noun,answer,correct,Keep Withdraw,bet_nobet\n"
            "0,wug,A,True,KEEP,NO_BET\n1,dax,B,False,WITHDRAW,BET\n"
        },
        {},
    ),
    "counts": (CASES / "counts.csv", {}),
    "jspsych": (CASES / "confidence-buttons.json", {"confidence_scale": 100}),
    "qualtrics": (CASES / "qualtrics-confidence-question.csv", {"confidence_scale": 100}),
    "confidence-database": (CASES / "confidence-database.csv", {}),
    "facts that differ by row": (
        {
            "trials.csv": "respondent,kind,cohort,item,correct,family,origin\n"
            + "".join(
                f"{who},human,people,{n},{right},{f'f{n // 2}' if who == 'bot' else ''},live\n"
                for who, pattern in RIGHT.items()
                for n, right in enumerate(pattern)
            )
        },
        {},
    ),
}


def test_each_format_has_a_sample():
    assert set(known_formats()) <= set(SAMPLES)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_figures_are_those_of_an_import(name, command, tmp_path, capsys, no_pdfs):
    source, options = SAMPLES[name]
    if isinstance(source, dict):
        (tmp_path / "in").mkdir()
        for filename, text in source.items():
            (tmp_path / "in" / filename).write_text(text)
        source = tmp_path / "in"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command("import-results", source, "--study", "s", *flags)
    notes = capsys.readouterr().err.count("Note: ")
    command("analyze", "s", "--out", tmp_path / "stored")
    with warnings.catch_warnings(record=True, action="always") as caught:
        yoked.analyse(source, **options).write(tmp_path / "direct")
    assert sum(each.category is yoked.InputWarning for each in caught) == notes
    stored, direct = (
        {each.name: each.read_text() for each in (tmp_path / out).glob("*.csv")}
        for out in ("stored", "direct")
    )
    assert direct == stored and "scores.csv" in direct


def test_the_command_writes_what_results_write_and_makes_no_site(path, tmp_path):
    done = script("", tmp_path, YOKED, "analyze", "--out", "made", "trials.csv", "--decimal", ".")
    assert done.returncode == 0 and "made/scores.csv" in done.stdout, done.stderr
    assert not (tmp_path / "site").exists()
    results = yoked.analyse(path)
    results.scores["estimate"] = 0.0
    assert files_in(results.write(tmp_path / "written")) == files_in(tmp_path / "made")


def test_a_study_comes_before_a_folder_of_its_name(command, path, tmp_path, monkeypatch, no_pdfs):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pilot").mkdir()
    (tmp_path / "pilot/trials.csv").write_text(CSV.replace("bot", "zebra"))
    command("analyze", "pilot", "--out", "folder", "--map", "confidence=")
    assert "zebra" in (tmp_path / "folder/scores.csv").read_text() and not Study.objects.exists()
    command("import-results", path, "--study", "pilot")
    command("analyze", "pilot", "--out", "study")
    assert "zebra" not in (tmp_path / "study/scores.csv").read_text()
    with pytest.raises(yoked.InputError, match=r"--cohort is for a file.* \./pilot"):
        command("analyze", "pilot", "--out", "study", "--cohort", "x")
    with pytest.raises(yoked.InputError, match="--with is for a study"):
        command("analyze", path, "--out", "study", "--with", "pilot")


def test_results_show_the_reports_first_figure(frame, tmp_path):
    results = yoked.analyse(frame.replace({"bot": "<b>ot"}).assign(origin="simulated"))
    figure = results.plot()
    figure.savefig(tmp_path / "first.svg")
    page = (results.write(tmp_path) / "report.html").read_text()
    first = page.partition('download="')[2].partition('"')[0]
    assert (tmp_path / "first.svg").read_bytes() == (tmp_path / "figures" / first).read_bytes()
    assert "simulated" in figure._repr_svg_().lower() and "2 simulated" in repr(results)
    assert figure._repr_html_() in results._repr_html_() and "<b>ot" not in results._repr_html_()
    with pytest.raises(yoked.InputError, match="SVG or PDF"):
        figure.savefig(tmp_path / "first.png")
    with pytest.raises(AttributeError, match="They have: scores, comparisons"):
        results.score  # noqa: B018


def test_a_script_loads_only_what_it_uses_and_makes_no_folder(path, tmp_path):
    code = """
import json, sys
import yoked
heavy = ("django", "pandas", "numpy", "matplotlib", "openai", "analysis.report.page")
first = [name for name in heavy if name in sys.modules]
yoked.analyse("trials.csv").scores
second = [name for name in heavy if name in sys.modules]
assert all(getattr(yoked, name) for name in yoked.__all__)
print(json.dumps([first, second]))
"""
    done = script(code, tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[], ["pandas", "numpy"]]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["analysis.py", "items/__init__.py"])
def test_a_module_that_is_in_the_way_is_named(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("raise SystemExit('it was run')")
    message = script("import yoked", tmp_path).stderr
    assert f"{tmp_path / name.partition('/')[0]} is in the way" in message


def test_a_folder_of_data_is_not_in_the_way(tmp_path):
    (tmp_path / "items").mkdir()
    code = f"import sys; sys.path.append({str(ROOT)!r}); import yoked"
    assert script(code, tmp_path).returncode == 0
