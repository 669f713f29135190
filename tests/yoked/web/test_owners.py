"""A study always keeps an owner who can log in."""

from functools import partial

import pytest
from django.contrib.auth.models import User
from django.test import Client

from studies.models import AuditEntry
from studies.team import make_owner
from tests.participants.recruitment.people import at_once
from tests.support.builders import make_study
from tests.support.forms import study_form
from yoked.workflows.accounts import owners

USERS = "/admin/auth/user/"


def staff(name, study=None, **flags):
    user = User.objects.create(username=name, is_staff=True, **flags)
    if study:
        make_owner(study, user)
    return user


def logged_in(user):
    client = Client()
    client.force_login(user)
    return client


def team_change(user, study, changes):
    """A function that sends the study's page, as it is now, with these changes."""
    client, url = logged_in(user), f"/admin/studies/study/{study.pk}/change/"
    changes = {f"memberships-{name}": value for name, value in changes.items()}
    return partial(client.post, url, study_form(client, url) | changes)


def close_account(client, user, way):
    if way == "delete":
        return client.post(f"{USERS}{user.pk}/delete/", {"post": "yes"}, follow=True)
    if way == "delete selected":
        chosen = {"action": "delete_selected", "_selected_action": user.pk, "post": "yes"}
        return client.post(USERS, chosen, follow=True)
    form = {"username": user.username, "date_joined_0": "2026-01-01", "date_joined_1": "09:00"}
    kept = {"is_active", "is_staff"} - {way}
    return client.post(f"{USERS}{user.pk}/change/", form | dict.fromkeys(kept, "on"), follow=True)


def owner_names():
    return sorted(owners().values_list("user__username", flat=True))


@pytest.mark.parametrize("change", ["step down", "leave", "hand to a closed account"])
def test_the_last_owner_cannot_give_up_the_study(db, change):
    study = make_study()
    ada, gone = staff("ada", study), staff("gone", is_active=False)
    changes = {
        "step down": {"0-role": "editor"},
        "leave": {"0-DELETE": "on"},
        "hand to a closed account": {"0-user": gone.pk},
    }
    page = team_change(ada, study, changes[change])().text
    assert "A study needs an owner" in page
    assert "<details" not in page.partition('id="memberships-group"')[2].partition("needs an")[0]
    assert owner_names() == ["ada"]


def test_an_owner_can_hand_over_in_one_step(db):
    study = make_study()
    ada, bo = staff("ada", study), staff("bo")
    changes = {"0-DELETE": "on", "TOTAL_FORMS": 2, "1-user": bo.pk, "1-role": "owner"}
    team_change(ada, study, changes)()
    assert owner_names() == ["bo"]


def test_of_two_owners_who_leave_at_once_one_stays(transactional_db):
    study = make_study()
    both = [staff(name, study) for name in ("ada", "bo")]
    at_once(*(team_change(user, study, {f"{n}-DELETE": "on"}) for n, user in enumerate(both)))
    assert len(owner_names()) == 1


def test_an_owner_who_leaves_as_the_other_is_deactivated_leaves_one(transactional_db, admin_client):
    study = make_study()
    ada, bo = (staff(name, study) for name in ("ada", "bo"))
    leave = team_change(ada, study, {"0-DELETE": "on"})
    at_once(leave, partial(close_account, admin_client, bo, "is_active"))
    assert owner_names() in (["ada"], ["admin"])


@pytest.mark.parametrize("way", ["delete", "delete selected", "is_active", "is_staff"])
def test_whoever_closes_the_last_owners_account_takes_over(db, way):
    study, shared = make_study(), make_study(slug="shared")
    ada, root = staff("ada", study), staff("root", is_superuser=True)
    make_owner(shared, ada)
    staff("bo", shared)
    client = logged_in(root)
    assert "You now own" in close_account(client, ada, way).text
    assert owner_names() == ["bo", "root"]
    assert "root became the owner" in AuditEntry.objects.get(study=study).detail

    assert "study would have no owner" in close_account(client, root, way).text
    assert owner_names() == ["bo", "root"]
