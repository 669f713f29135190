"""Colleagues are invited in one step, and a study always keeps an owner who can log in."""

from functools import partial

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from items.models import Bank
from studies.models import AuditEntry
from studies.team import make_owner
from tests.participants.recruitment.people import at_once
from tests.support.builders import make_study
from yoked.models import AccountLink
from yoked.web.base import study_url
from yoked.workflows.access.accounts import owners

ACCOUNTS = "/admin/accounts/"
NEWCOMER = {"username": "cy", "password1": "a long phrase", "password2": "a long phrase"}


@pytest.fixture
def study(db):
    return make_study()


def staff(name, study=None, **flags):
    user = User.objects.create(username=name, is_staff=True, **flags)
    if study:
        make_owner(study, user)
    return user


def logged_in(user):
    client = Client()
    client.force_login(user)
    return client


def on_team_page(user, study, **fields):
    """A function that sends a form of the Team page."""
    return partial(logged_in(user).post, study_url(study, "team"), fields, follow=True)


def invite(user, study, invitee="Cy Young", role="editor", **more):
    return on_team_page(user, study, add="", invitee=invitee, role=role, **more)()


def link_from(page):
    return page.context["sent"]["url"]


def change_account(client, user, **ticked):
    return client.post(f"{ACCOUNTS}{user.pk}/", {"name": "", **ticked}, follow=True)


def close_account(client, user, way):
    return change_account(client, user, **({"do": "delete"} if way == "delete" else {}))


def owner_names():
    return sorted(owners().values_list("user__username", flat=True))


def test_a_link_makes_one_account_and_lands_in_the_study(study, admin_user):
    page = invite(admin_user, study, sees_identities="on")
    url, client = link_from(page), Client()
    assert url not in page.client.get(study_url(study, "team")).text
    assert url.split("/")[-2] not in str(list(AccountLink.objects.values()))
    assert "admin has invited Cy Young to the study" in client.get(url).text
    assert "still unused" in page.client.post(url).text
    assert client.post(url, NEWCOMER | {"username": "ADMIN"}).context["form"].errors
    assert client.post(url, NEWCOMER).url == study_url(study)
    assert client.get(study_url(study, "recruitment")).status_code == 200
    member = study.memberships.get(user__username="cy")
    assert (member.role, member.sees_identities, member.user.is_superuser) == (
        "editor",
        True,
        False,
    )
    assert Client().post(url, NEWCOMER | {"username": "dee"}).status_code == 410
    assert [entry.actor for entry in study.audit_entries.all()] == ["cy", "admin"]


def test_of_two_who_use_a_link_at_once_one_gets_in(transactional_db, admin_user):
    url = link_from(invite(admin_user, make_study()))
    at_once(*(partial(Client().post, url, NEWCOMER | {"username": name}) for name in "xy"))
    assert User.objects.count() == 2


@pytest.mark.parametrize("event", ["expires", "withdrawn", "replaced", "left", "no longer allowed"])
def test_a_link_stops_working(study, admin_client, event):
    ada = staff("ada", study)
    change_account(admin_client, ada, can_log_in="on", may_invite="on")
    url = link_from(invite(ada, study))
    assert Client().get(url).status_code == 200
    {
        "expires": lambda: AccountLink.objects.update(expires_at=timezone.now()),
        "withdrawn": on_team_page(ada, study, withdraw=AccountLink.objects.get().pk),
        "replaced": lambda: invite(ada, study, "cy young"),
        "left": lambda: study.memberships.all().delete(),
        "no longer allowed": lambda: change_account(admin_client, ada, can_log_in="on"),
    }[event]()
    assert Client().post(url, NEWCOMER).status_code == 410


def test_an_owner_adds_existing_accounts_and_makes_none_unless_allowed(study):
    ada, bo = staff("ada", study), staff("bo")
    assert "needs an invitation from an administrator" in invite(ada, study).text
    assert not AccountLink.objects.exists()
    assert logged_in(ada).get(ACCOUNTS).status_code == 403
    invite(ada, study, "", "grader", account=bo.pk, sees_identities="on")
    assert study.memberships.filter(user=bo, role="grader", sees_identities=False).exists()


def test_a_typed_name_never_picks_an_account_which_can_accept_the_link(study, admin_user):
    bo = staff("bo")
    url = link_from(invite(admin_user, study, "bo", "grader"))
    assert not study.memberships.exists()
    assert logged_in(bo).post(url).url == study_url(study, "grading")
    assert study.memberships.get().user == bo


def test_an_address_gets_the_link_by_mail_or_the_page_says_why_not(
    study, admin_user, settings, mailoutbox, monkeypatch
):
    assert "Send this link" in invite(admin_user, study, "cy@example.org").text
    settings.SENDS_MAIL = True
    url = link_from(invite(admin_user, study, "cy@example.org"))
    (mail,) = mailoutbox
    assert mail.to == ["cy@example.org"] and url in mail.body
    refused = invite(admin_user, study, "cy@example.org, dee@example.org")
    assert "not an e-mail address" in refused.text and 'value="cy@example.org, ' in refused.text

    def refuse(*message):
        raise ConnectionRefusedError

    monkeypatch.setattr("yoked.workflows.access.invitations.send_mail", refuse)
    page = invite(admin_user, study, "cy@example.org")
    assert "did not take the message" in page.text
    Client().post(link_from(page), NEWCOMER)
    assert User.objects.get(username="cy").email == "cy@example.org"


def test_the_command_line_and_an_administrator_invite_too(study, command, admin_client):
    url = command("invite", "study", "Cy", "--role", "owner").strip()
    Client().post(url, NEWCOMER)
    assert owner_names() == ["cy"]
    page = admin_client.post(ACCOUNTS, {"invitee": "Dee", "administrator": "on"}, follow=True)
    (client := Client()).post(link_from(page), NEWCOMER | {"username": "dee"})
    assert client.get(ACCOUNTS).status_code == 200


def test_a_member_who_cannot_log_in_blocks_nothing(study):
    ada, bo, cy = (staff(name, study) for name in ("ada", "bo", "cy"))
    User.objects.filter(pk=bo.pk).update(is_staff=False)
    for member in (bo, cy):
        page = on_team_page(ada, study, member=member.pk, role="analyst")()
        assert "is saved" in page.text and "Cannot log in" in page.text
    on_team_page(ada, study, member=bo.pk, remove="")()
    assert list(study.memberships.order_by("pk").values_list("role")) == [("owner",), ("analyst",)]


@pytest.mark.parametrize("change", [{"role": "editor"}, {"remove": ""}])
def test_the_last_owner_cannot_give_up_the_study(study, change):
    ada, _ = staff("ada", study), staff("gone", study, is_active=False)
    assert "A study needs an owner" in on_team_page(ada, study, member=ada.pk, **change)().text
    staff("bo", study)
    assert on_team_page(ada, study, member=ada.pk, **change)().status_code == 200
    assert owner_names() == ["bo"]


def test_of_two_owners_who_leave_at_once_one_stays(transactional_db):
    study = make_study()
    both = [staff(name, study) for name in ("ada", "bo")]
    at_once(*(on_team_page(user, study, member=user.pk, remove="") for user in both))
    assert len(owner_names()) == 1


def test_an_owner_who_leaves_as_the_other_is_deactivated_leaves_one(transactional_db, admin_client):
    study = make_study()
    ada, bo = (staff(name, study) for name in ("ada", "bo"))
    leave = on_team_page(ada, study, member=ada.pk, remove="")
    at_once(leave, partial(close_account, admin_client, bo, "deactivate"))
    assert owner_names() in (["ada"], ["admin"])


@pytest.mark.parametrize("way", ["delete", "deactivate"])
def test_whoever_closes_the_last_owners_account_takes_over(study, way):
    shared = make_study(slug="shared")
    ada, root = staff("ada", study), staff("root", is_superuser=True)
    make_owner(shared, ada)
    staff("bo", shared)
    client = logged_in(root)
    assert "You now own" in close_account(client, ada, way).text
    assert owner_names() == ["bo", "root"]
    assert "root became the owner" in AuditEntry.objects.get(study=study).detail

    assert "study would have no owner" in close_account(client, root, way).text
    assert "no administrator" in change_account(client, root, can_log_in="on").text
    assert owner_names() == ["bo", "root"]


def test_whoever_deletes_an_account_takes_over_its_banks(study):
    ada, root = staff("ada", is_superuser=True), staff("root", is_superuser=True)
    Bank.objects.update(owner=ada)
    assert "you own the item bank" in close_account(logged_in(ada), ada, "delete").text
    assert "is deleted" in close_account(logged_in(root), ada, "delete").text
    assert Bank.objects.get().owner == root


def test_the_log_can_be_narrowed_to_a_subject_and_a_member(study, admin_user, admin_client):
    invite(admin_user, study, "<b>Cy")
    admin_client.get(study_url(study, "people-table"))
    page = admin_client.get(study_url(study, "log"), {"subject": "team", "actor": "admin"}).text
    assert "Invited &lt;b&gt;Cy as editor." in page and "The people table." not in page
