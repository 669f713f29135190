"""One's own password, two-factor login and API tokens."""

import base64
from typing import Any

import django_otp
from django import forms
from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters

from participants.pages.timing import whole_number
from studies.models import Study
from studies.rights import Right
from yoked.models import Token
from yoked.web.access.links import word_passwords
from yoked.web.base import refusals_on, site_page, site_tool
from yoked.web.navigation import ACCOUNT
from yoked.workflows.access import two_factor
from yoked.workflows.access.accounts import lock_teams, new_token
from yoked.workflows.links import absolute

_NEW_KEY, _NEW_CODES, _NEW_TOKEN = "new_app_key", "new_recovery_codes", "new_token"


@site_tool("password_change", "Password", under=ACCOUNT)
@sensitive_post_parameters()
def password_page(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    form = PasswordChangeForm(user, request.POST or None)
    form.fields["old_password"].label = "Your present password"
    word_passwords(form, "new_password1", "new_password2")
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed, and other browsers are logged out.")
        return redirect(request.path)
    return site_page(request, "access/password.html", title="Your account", form=form)


class ConfirmForm(forms.Form):
    """Asks for the password again, since the browser may have been left logged in."""

    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST or None)
        self.request = request

    def clean_password(self) -> None:
        name, typed = self.request.user.get_username(), self.cleaned_data["password"]
        if auth.authenticate(self.request, username=name, password=typed) is None:
            raise forms.ValidationError("That is not your password.")


class SetUpForm(ConfirmForm):
    code = forms.CharField(
        label="The six digits that the app shows",
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"}),
    )
    field_order = ["code"]


@site_tool("two-factor", "Two-factor login", under=ACCOUNT)
@sensitive_post_parameters()
def two_factor_page(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    if two_factor.app_of(user) is None:
        return _set_up(request)
    if "code" in request.POST:  # the form that turned it on was sent twice
        return redirect(request.path)
    form = ConfirmForm(request)
    if form.is_valid():
        with refusals_on(form):
            if "off" in request.POST:
                two_factor.turn_off(user, user)
                messages.success(request, "Two-factor login is off.")
            else:
                request.session[_NEW_CODES] = two_factor.new_recovery_codes(user)
            return redirect(request.path)
    codes, left = request.session.pop(_NEW_CODES, []), two_factor.recovery_codes_left(user)
    return site_page(
        request, "access/two_factor.html", title="Your account", form=form, codes=codes, left=left
    )


def _set_up(request: HttpRequest) -> HttpResponse:
    import segno  # only this page needs it

    user: Any = request.user
    app = two_factor.new_app(user, request.session.get(_NEW_KEY, ""))
    request.session[_NEW_KEY] = app.key  # so that a wrong code does not mean scanning again
    form = SetUpForm(request)
    if form.is_valid():
        with refusals_on(form):
            codes = two_factor.turn_on(user, app.key, form.cleaned_data["code"])
            del request.session[_NEW_KEY]
            request.session[_NEW_CODES] = codes
            django_otp.login(request, two_factor.app_of(user))
            messages.success(request, "Two-factor login is on, and other browsers are logged out.")
            return redirect(request.path)
    key = base64.b32encode(app.bin_key).decode()
    return site_page(
        request,
        "access/two_factor_set_up.html",
        title="Your account",
        form=form,
        picture=segno.make(app.config_url).svg_data_uri(scale=4, light="white"),
        key=" ".join(key[start : start + 4] for start in range(0, len(key), 4)),
        sees_identities=user.is_superuser
        or Study.objects.for_user(user, Right.IDENTITIES).exists(),
    )


class TokenForm(forms.Form):
    name = forms.CharField(
        label="What it is for", max_length=100, help_text="Such as “Notebook on my laptop”."
    )


@site_tool("tokens", "Tokens for scripts", under=ACCOUNT)
def tokens_page(request: HttpRequest) -> HttpResponse:
    own = Token.objects.filter(user=request.user.pk or 0)
    if "revoke" in request.POST:
        own.filter(pk=whole_number(request.POST["revoke"]) or 0).delete()
        messages.success(request, "That token no longer works.")
        return redirect(request.path)
    form = TokenForm(request.POST or None)
    if form.is_valid():
        name = form.cleaned_data["name"]
        with transaction.atomic():
            lock_teams()  # a double click must make one token
            if not (taken := own.filter(name=name).exists()):
                request.session[_NEW_TOKEN] = new_token(request.user, name)
        if taken and _NEW_TOKEN not in request.session:
            form.add_error("name", "You have a token of that name. Revoke it, or choose another.")
        else:
            return redirect(request.path)
    return site_page(
        request,
        "access/tokens.html",
        title="Your account",
        form=form,
        secret=request.session.pop(_NEW_TOKEN, ""),
        tokens=own,
        address=absolute("/api/v1/", request.build_absolute_uri("/")),
    )
