"""The page that an invitation's or a new password's link opens, for somebody not yet logged in."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from studies.models import Study
from studies.rights import Right, TeamRole
from studies.team import may
from tablefiles.errors import InputError
from yoked.models import AccountLink
from yoked.web.access.logins import BACKEND, is_logged_in
from yoked.web.base import refusals_on, refusals_shown, site_page, study_url
from yoked.workflows.access import invitations
from yoked.workflows.access.invitations import SentLink

ROLES = {
    TeamRole.OWNER: "Does everything, and manages the team.",
    TeamRole.EDITOR: "Changes the design, runs models and decides about people.",
    TeamRole.ANALYST: "Reads the answers and results, and exports them.",
    TeamRole.GRADER: "Grades typed answers blind, and sees nothing else.",
}


def word_passwords(form: forms.BaseForm, first: str, second: str) -> None:
    """Shorter labels and help than Django's own."""
    form.fields[first].help_text = "At least 8 characters, and not a common one or your name."
    form.fields[second].label, form.fields[second].help_text = "The same password again", ""


def show_once(request: HttpRequest, page: str, sent: SentLink) -> None:
    """Through the session, so that reloading the page that shows it makes no second link."""
    request.session[f"link {page}"] = asdict(sent)


def link_to_show(request: HttpRequest) -> dict[str, Any] | None:
    link: dict[str, Any] | None = request.session.pop(f"link {request.path}", None)
    return link


class NewAccountForm(UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["first_name", "username"]
        labels = {"first_name": "Your name"}
        help_texts = {"username": "You log in with it. It cannot hold spaces."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        word_passwords(self, "password1", "password2")
        self.fields["username"].widget.attrs.pop("autofocus", None)


@never_cache
@sensitive_post_parameters()
def link_page(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening it uses nothing up, since mail programs open links to check them."""
    try:
        link = invitations.find_link(secret)
    except InputError as error:
        title = "This link no longer works"
        response = site_page(request, "access/link.html", title=title, problem=str(error))
        response.status_code = 410
        return response
    if link.account:
        return _choose_password(request, link.account, secret)
    if is_logged_in(request):
        return _join(request, link, secret)
    return _make_account(request, link, secret)


def _choose_password(request: HttpRequest, account: User, secret: str) -> HttpResponse:
    form = SetPasswordForm(account, request.POST or None)
    word_passwords(form, "new_password1", "new_password2")
    if form.is_valid():
        with refusals_on(form):
            invitations.set_password(secret, form.cleaned_data["new_password1"])
            auth.logout(request)
            messages.success(request, f"The password of {account} is set. Log in with it.")
            return redirect("admin:login")
    title = f"A new password for {account}"
    return site_page(request, "access/link.html", title=title, form=form)


def _join(request: HttpRequest, link: AccountLink, secret: str) -> HttpResponse:
    user: Any = request.user
    in_team = bool(link.study and link.study.memberships.filter(user=user).exists())
    # Whoever made the link may open it to see that it works, and must not use it up.
    needless = in_team or link.made_by_id == user.pk or not (link.study or link.administrator)
    if request.method == "POST" and not needless:
        with refusals_shown(request):
            invitations.accept(secret, user)
            return _welcome(request, link.study)
    return _invitation_page(request, link, needless=needless)


def _make_account(request: HttpRequest, link: AccountLink, secret: str) -> HttpResponse:
    by_address = invitations.is_address(link.invitee)
    initial = {"username" if by_address else "first_name": link.invitee}
    form = NewAccountForm(request.POST or None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            invitations.accept(secret, account := form.save(commit=False))
            auth.login(request, account, BACKEND)
            return _welcome(request, link.study)
    return _invitation_page(request, link, form=form)


def _invitation_page(request: HttpRequest, link: AccountLink, **context: Any) -> HttpResponse:
    title = "Join the team" if link.study else "Join this site"
    role = ROLES[TeamRole(link.role)] if link.role else ""
    return site_page(request, "access/link.html", title=title, link=link, role=role, **context)


def _welcome(request: HttpRequest, study: Study | None) -> HttpResponse:
    messages.success(request, "Welcome. You are in the team now." if study else "Welcome.")
    if study is None:
        return redirect("admin:index")
    if may(request.user, Right.IDENTITIES, study):
        messages.info(
            request,
            "You can see participants' identities here, so please turn on Two-factor login, in "
            "the menu under your name.",
        )
    reader = may(request.user, Right.READ, study)
    return redirect(study_url(study, "overview" if reader else "grading"))
