"""A study's team, and the log of what its members did."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from participants.pages.timing import whole_number
from studies.models import Study
from studies.rights import Right, TeamRole
from studies.team import Action, may
from tablefiles.cells import storable
from tablefiles.errors import InputError
from yoked.web.access.links import ROLES, link_to_show, show_once
from yoked.web.base import refusals_on, refusals_shown, study_page, study_tool, study_url
from yoked.workflows.access import invitations
from yoked.workflows.access.accounts import change_team, working_accounts
from yoked.workflows.access.two_factor import with_two_factor

LOG_ENTRIES_PER_PAGE = 100
_SUBJECTS = {
    Action.DESIGN: "Design",
    Action.MODEL: "Models",
    Action.INVITATIONS: "Invitations",
    Action.EXCLUSION: "Exclusions",
    Action.ERASURE: "Erasures",
    Action.IDENTITIES: "Identities",
    Action.PAYMENT: "Payments",
    Action.REGRADE: "Grading",
    Action.IMPORT: "Imports",
    Action.EXPORT: "Exports",
    Action.TEAM: "Team",
}


class PlaceForm(forms.Form):
    role = forms.ChoiceField(choices={role.value: role for role in TeamRole})
    sees_identities = forms.BooleanField(
        label="May see participants' identities",
        required=False,
        help_text="Such as their Prolific ids. Each look goes into the log. A grader never can.",
    )

    @property
    def place(self) -> dict[str, Any]:
        role = self.cleaned_data["role"]
        identities = self.cleaned_data["sees_identities"] and role != TeamRole.GRADER
        return {"role": role, "sees_identities": identities}


class AccountChoice(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.get_full_name()} ({obj})" if obj.get_full_name() else str(obj)


class NewMemberForm(PlaceForm):
    """A typed name never picks an account, which could be a namesake's."""

    invitee = forms.CharField(
        label="Name or e-mail address", required=False, max_length=invitations.MAX_INVITEE_LENGTH
    )
    account = AccountChoice(None, required=False, empty_label="Choose an account")

    def __init__(self, request: HttpRequest, study: Study) -> None:
        data = request.POST if "add" in request.POST else None
        super().__init__(data, initial={"role": TeamRole.ANALYST.value})
        outsiders = working_accounts().exclude(pk__in=study.memberships.values("user"))
        chooser: Any = self.fields["account"]
        chooser.queryset, chooser.label = outsiders.order_by("username"), "Colleague"
        self.fields["invitee"].help_text = (
            "An address gets the link by mail. For a name, you pass the link on yourself."
            if settings.SENDS_MAIL
            else "You get a link to pass on, with which they choose a password."
        )
        if invitations.may_invite(request.user):
            chooser.label = "Or somebody who has an account here"
        else:
            del self.fields["invitee"]
        self.has_accounts = outsiders.exists()

    def clean(self) -> None:
        given = [name for name in ("invitee", "account") if self.cleaned_data.get(name)]
        if len(given) == 2:
            raise forms.ValidationError("Either type a name or choose an account, and not both.")
        if not given and not self.errors:
            raise forms.ValidationError("Say who should join the team.")


@study_tool("team", "Team", needs=Right.MANAGE)
def team_page(request: HttpRequest, study: Study) -> HttpResponse:
    form = NewMemberForm(request, study)
    if form.is_valid():
        with refusals_on(form):
            _add(request, study, form)
            return redirect(request.path)
    elif request.method == "POST" and not form.is_bound:
        with refusals_shown(request):
            _change(request, study)
        return _back(request, study)
    members = list(study.memberships.select_related("user").order_by("pk"))
    return study_page(
        request,
        study,
        "access/team.html",
        title="Team",
        form=form,
        members=members,
        secured=with_two_factor(member.user for member in members),
        invited=invitations.open_invitations(study),
        sent=link_to_show(request),
        roles=[(role.value, meaning) for role, meaning in ROLES.items()],
        administrators=working_accounts().filter(is_superuser=True).order_by("username"),
    )


def _add(request: HttpRequest, study: Study, form: NewMemberForm) -> None:
    if account := form.cleaned_data["account"]:
        change_team(request.user, study, {account: form.place})
        messages.success(request, f"{account} is in the team, and finds the study under Studies.")
        return
    site = request.build_absolute_uri("/")
    sent = invitations.invite(
        request.user, form.cleaned_data["invitee"], study, site=site, **form.place
    )
    show_once(request, request.path, sent)


def _change(request: HttpRequest, study: Study) -> None:
    posted = request.POST
    if "withdraw" in posted:
        for link in invitations.open_invitations(study):
            if str(link.pk) == posted["withdraw"]:
                invitations.withdraw(request.user, link)
        messages.success(request, "That link no longer works.")
        return
    member = study.memberships.filter(user=whole_number(posted.get("member", "")) or 0).first()
    if member is None:
        raise InputError("That person is no longer in the team.")
    if "remove" in posted:
        change_team(request.user, study, {member.user: None})
        messages.success(request, f"{member} is no longer in the team.")
    elif (form := PlaceForm(posted)).is_valid():
        change_team(request.user, study, {member.user: form.place})
        messages.success(request, f"The role of {member} is saved.")
    else:
        raise InputError("Choose one of the roles.")


def _back(request: HttpRequest, study: Study) -> HttpResponse:
    """The user may just have given up their own role."""
    if may(request.user, Right.MANAGE, study):
        return redirect(request.path)
    return redirect(study_url(study) if may(request.user, Right.READ, study) else "admin:index")


@study_tool("log", "Log", needs=Right.MANAGE)
def log_page(request: HttpRequest, study: Study) -> HttpResponse:
    everything = study.audit_entries.order_by()
    subject, actor = (storable(request.GET.get(name, "")) for name in ("subject", "actor"))
    entries = study.audit_entries.select_related("respondent")
    entries = entries.filter(action=subject) if subject else entries
    entries = entries.filter(actor=actor) if actor else entries
    page = Paginator(entries, LOG_ENTRIES_PER_PAGE).get_page(request.GET.get("page"))
    present = set(everything.values_list("action", flat=True).distinct())
    labels = {action.value: _SUBJECTS.get(action, action.label) for action in [*_SUBJECTS, *Action]}
    return study_page(
        request,
        study,
        "access/log.html",
        title="Log",
        page=page,
        rows=[(entry, labels.get(entry.action, entry.action)) for entry in page],
        subjects=[(action, label) for action, label in labels.items() if action in present],
        actors=sorted(everything.values_list("actor", flat=True).distinct()),
    )
