"""After an upgrade, the admin and the API apply the installed rules as the commands do."""

import pytest

from tests.model_runs.conftest import only_row
from tests.support.builders import make_study, number_item
from tests.support.jobs import work_on_due_jobs
from yoked.workflows.access.accounts import new_token


@pytest.fixture(params=["admin", "API"])
def grade_again(request, admin_client, client, admin_user):
    def post(study, **chosen):
        if request.param == "admin":
            page = f"/admin/studies/study/{study.pk}/keys/"
            assert "Grade again by the installed rules" in admin_client.get(page).text
            shown = admin_client.post(page, {"regrade": "", **chosen}, follow=True)
            assert "Grading the answers again" in shown.text
        else:
            headers = {"Authorization": f"Bearer {new_token(admin_user, 'mine')}"}
            url = "/api/v1/studies/study/regrade/"
            assert client.post(url, chosen, "application/json", headers=headers).status_code == 200
        work_on_due_jobs()

    return post


def test_an_old_grade_is_replaced(grade_again, run_model, monkeypatch):
    study = make_study([number_item()])
    with monkeypatch.context() as earlier:
        earlier.setattr("items.graders.marks._is_right", lambda *_: False)
        run_model()
        assert only_row().correct is False
    grade_again(study)
    assert only_row().correct is True


def test_an_old_reading_is_replaced(grade_again, run_model, monkeypatch):
    study = make_study([number_item()])
    with monkeypatch.context() as earlier:
        earlier.setattr("model_runs.parsing.parse_number_answer", lambda *_: "9")
        run_model()
    grade_again(study, replies=True)
    assert (only_row().answer, only_row().correct) == ("18", True)
