"""A run's own request parameters, from every front end to the request, the report and the file."""

import pytest
from django.core.exceptions import ValidationError
from rest_framework.test import APIClient

from model_runs.chat.params import param_lines, read_params
from model_runs.models import Run
from tablefiles.errors import InputError
from tests.support.builders import make_study, sums
from tests.support.chat_server import error
from yoked.workflows.access.accounts import new_token

pytestmark = pytest.mark.django_db
NO_THINKING = 'chat_template_kwargs={"enable_thinking": false}'


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("high", "high"),
        ('"high"', "high"),
        ("none", "none"),
        ("False", False),
        ("0.9", 0.9),
        ('"7"', "7"),
        ('"a b"', "a b"),
        ('["\\n"]', ["\n"]),
    ],
)
def test_a_value_is_a_word_or_json_and_can_be_typed_again(typed, value):
    params = read_params(f" x = {typed}\r\n")
    assert params == {"x": value} == read_params(param_lines(params))


@pytest.mark.parametrize(
    ("typed", "fault"),
    [
        *((f"{name}=1", "cannot be sent") for name in ("model", "messages", "stream", "n")),
        ("max_completion_tokens=9", "own setting, max tokens"),
        ("x={enable_thinking:false}", "double quotes"),
        ("x=“high”", "double quotes"),
        ("reasoning.effort=high", "Nest values"),
        ('extra_body={"top_k": 1}', "on its own"),
        ("high", "NAME=VALUE"),
        ("x=1\nx=2", "twice"),
        ("x=NaN", "ordinary numbers"),
        ("x=[null]", "null"),
        ('x="\\u0000"', "cannot be sent"),
    ],
)
def test_a_parameter_that_would_mislead_is_refused(typed, fault):
    with pytest.raises(ValidationError, match=fault):
        read_params(typed)


def test_other_parameters_make_another_cohort_and_the_same_ones_resume(finish, chat):
    study = make_study(sums(1), "confidence")
    for _ in range(2):
        finish("--param", "reasoning_effort=high", "--param", "seed=1")
        finish()
    finish("--param", "seed=1", 'reasoning_effort="high"')
    names = [run.cohort.name for run in study.runs.all()]
    assert names == ["m (reasoning_effort=high, seed=1)", "m"]
    assert [each.body.get("reasoning_effort") for each in chat.requests] == ["high"] * 2 + [
        None
    ] * 2
    with pytest.raises(InputError, match="other parameters"):
        finish("--name", "m", "--param", "seed=2")


def test_a_refused_parameter_stops_the_run(run_model, chat):
    make_study(sums(9), "answer-only")
    chat.script = lambda request: error(400, "Unsupported parameter: 'reasoning_effort'.")
    with pytest.raises(InputError, match=r"refused reasoning_effort\. It is never left out"):
        run_model("--param", "reasoning_effort=high")
    assert len(chat.requests) == 1 and not Run.objects.exists()


def test_they_reach_the_report_the_release_and_the_study_file(run_model, command, tmp_path):
    make_study(sums(2), "answer-only")
    run_model("--param", NO_THINKING, "--name", "plain")
    command("analyze", "study", "--out", tmp_path / "report")
    assert "requested: chat_template_kwargs=" in (tmp_path / "report" / "report.html").read_text()
    command("export", "study", "--format", "release", "--out", tmp_path / "release")
    assert "enable_thinking = false" in next((tmp_path / "release").rglob("study.toml")).read_text()
    command("dump-study", "study", "--out", tmp_path / "study.toml")
    command("load-study", tmp_path / "study.toml", "--slug", "again")
    assert [param_lines(run.params) for run in Run.objects.all()] == [[NO_THINKING]] * 2


def test_the_admin_and_the_api_take_them(admin_client, admin_user, chat):
    page = f"/admin/studies/study/{make_study(sums(1)).pk}/models/"
    row = {"provider": "mock", "typed": "m", "repeats": 1, "params": "reasoning_effort=low"}
    admin_client.post(f"{page}add/", row)
    assert Run.objects.get().cohort.name == "m (reasoning_effort=low)"
    url = f"{page}{Run.objects.get().pk}/"
    assert "reasoning_effort=low</textarea>" in admin_client.get(url).text
    typed = {"repeats": 1, "concurrency": 8}
    assert (
        "own setting, max tokens" in admin_client.post(url, typed | {"params": "max_tokens=9"}).text
    )
    admin_client.post(url, typed | {"params": "reasoning_effort=high"})
    assert Run.objects.get().cohort.name == "m (reasoning_effort=high)"

    api = APIClient(headers={"Authorization": f"Bearer {new_token(admin_user, 'test')}"})
    url, body = "/api/v1/studies/study/runs/", {"provider": "mock", "model": "m"}
    assert api.post(url, body | {"params": {"stream": True}}, "json").status_code == 400
    added = api.post(url, body | {"params": {"seed": 1}}, "json").data
    assert (added["name"], added["params"]) == ("m (seed=1)", {"seed": 1})
