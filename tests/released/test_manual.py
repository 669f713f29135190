"""The manual's Python examples run as they are printed, and so do those of released manuals."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.contrib.auth.models import User

from analysis.metrics import performance
from analysis.metrics.metric import Metric
from tests.model_runs.training.conftest import tiny  # noqa: F401
from tests.support import answering
from tests.support.builders import make_study, sums
from tests.support.shared import ROOT
from yoked.workflows.access.accounts import new_token

RELEASED = Path(__file__).parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *RELEASED.glob("*/examples.md")]
EXAMPLES = sorted(
    {
        code
        for page in PAGES
        for code in re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    }
)
WITH_SITE = [code for code in EXAMPLES if "YOKED_URL" in code]
WITH_MODEL = [code for code in EXAMPLES if '"MODEL"' in code]
DEFINITIONS = [code for code in EXAMPLES if code.startswith("Metric(")]
WITH_FILE = [code for code in EXAMPLES if code not in WITH_SITE + WITH_MODEL + DEFINITIONS]


def run(code, folder, **variables):
    """As a researcher's script: in a folder of its own, with no Django settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("YOKED_", "DJANGO_"))}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=inherited | {"YOKED_DATA_DIR": str(folder / "site"), **variables},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not (folder / "site").exists()
    return done.stdout


def test_examples_of_each_kind_are_found():
    assert WITH_FILE and WITH_SITE and WITH_MODEL and DEFINITIONS


def test_todays_manual_imports_only_the_public_names():
    packages = "analysis|items|model_runs|participants|studies|tablefiles|yoked"
    own = rf"^(?:from|import) ((?:{packages})\S*)"
    today = "".join(page.read_text("utf-8") for page in PAGES if RELEASED not in page.parents)
    assert set(re.findall(own, today, re.M)) == {"yoked", "yoked.training"}


@pytest.mark.parametrize("code", DEFINITIONS, ids=lambda _: "metric")
def test_an_example_to_put_among_the_metrics(code):
    assert isinstance(eval(code, dict(vars(performance))), Metric)


@pytest.mark.parametrize("code", WITH_FILE, ids=lambda code: code.split("(")[0].split()[-1])
def test_an_example_that_reads_a_file(code, tmp_path):
    shutil.copy(RELEASED / "0.1.0" / "trials.csv", tmp_path)
    assert run(code, tmp_path).strip()


@pytest.mark.parametrize("code", WITH_SITE, ids=lambda _: "api")
def test_an_example_that_calls_a_site(code, live_server, tmp_path):
    study = make_study(sums(4), "answer-only", slug="demo")
    answering.person(study, "ann", **{"sum-0": "1", "sum-1": "9"})
    answering.model(study, "bot", **{"sum-0": "1", "sum-1": "2"})
    token = new_token(User.objects.create_superuser("bea"), "test")
    printed = run(code, tmp_path, YOKED_URL=live_server.url, YOKED_TOKEN=token)
    assert re.search(r"bot +1\.0\npeople +0\.5\n", printed)


@pytest.mark.parametrize("code", WITH_MODEL, ids=lambda _: "trl")
def test_an_example_that_trains_a_model(code, tiny, tmp_path, monkeypatch, capsys):  # noqa: F811
    """In this process, which has imported PyTorch. Another test shows that it needs no Django."""
    shutil.copytree(tiny, tmp_path / "MODEL")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert "ua_reward" in capsys.readouterr().out
    assert (tmp_path / "out" / "checkpoint-10").is_dir()
