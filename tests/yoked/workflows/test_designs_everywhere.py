"""An imported design has the same effects in the command, the API, Python and a release."""

import numpy as np
import pandas as pd
import pytest
from rest_framework.test import APIClient

import yoked
from studies.models import Study
from tests.analysis.made_up import one, result_table
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.usefixtures("db", "no_pdfs")


def test_every_front_end_gives_the_same_effects(command, admin_user, tmp_path):
    rng = np.random.default_rng(0)
    who = [*((f"p{n}", "human", "people") for n in range(5)), ("bot", "model", "bot")]
    lines = [
        (*each, f"{family}{cue}", family, cue, rng.integers(0, 3) + 2 * (cue == "a"), rng.random())
        for each in who
        for family in range(10)
        for cue in "ab"
    ]
    names = ["respondent", "kind", "cohort", "item", "family", "cue", "rating", "ease"]
    pd.DataFrame(lines, columns=names).to_csv(file := tmp_path / "trials.csv", index=False)
    options = {"factor": "cue", "outcome": "ease", "rating_scale": "0-4"}

    Study.objects.create(slug="s", title="s")
    client = APIClient(HTTP_AUTHORIZATION=f"Bearer {new_token(admin_user, 'test')}")
    with file.open("rb") as upload:
        assert client.post("/api/v1/studies/s/imports/", {"file": upload, **options}).data["stored"]
    wanted = {"cohort": "bot", "versus": "people", "metric": "mean_rating"}
    (served,) = client.get("/api/v1/studies/s/results/effects/", wanted).data["results"]
    agreeing = client.get("/api/v1/studies/s/results/agreement/", {"level": "factor"}).data
    assert {line["scope"] for line in agreeing["results"]} == {"cue=a", "cue=b"}

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command("analyze", file, "--out", tmp_path / "out", *flags)
    release = tmp_path / "release"
    command("export", "s", "--format", "release", "--out", release, "--consent-covers-publication")
    assert "tables are as released" in command("recompute", release)
    in_python = yoked.analyse(file, factors=["cue"], outcomes=["ease"], rating_scale="0-4")
    written = (
        result_table(each / "effects.csv") for each in (tmp_path / "out", release / "results")
    )
    for effects in (in_python.effects, *written):
        assert set(effects.metric) == {"mean_rating", "mean_ease"}
        line = one(effects, **wanted)
        assert [line.difference, line.ci_low] == pytest.approx(
            [served["difference"], served["ci_low"]]
        )
