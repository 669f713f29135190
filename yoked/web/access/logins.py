"""Log in: with a password, and then with a code if the account has two-factor login."""

import time
from typing import Any

import django_otp
from django import forms
from django.contrib import auth, messages
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from tablefiles.wording import counted
from yoked.web.base import refusals_on, site_page
from yoked.workflows.access import two_factor
from yoked.workflows.access.accounts import working_accounts

SECONDS_FOR_THE_CODE = 10 * 60
BACKEND = "django.contrib.auth.backends.ModelBackend"
_AWAITING = "awaiting_code"


class PasswordForm(AdminAuthenticationForm):
    error_messages = AdminAuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match an account that can log in. "
        "If you have forgotten the password, an administrator can send you a link."
    }


class CodeForm(forms.Form):
    code = forms.CharField(
        label="Code",
        max_length=40,
        help_text="The six digits that your authenticator app shows, or a recovery code.",
        widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True}),
    )


def passed_two_factor(request: HttpRequest) -> bool:
    """False for a session that has shown no code although its account now asks for one."""
    app = two_factor.app_of(request.user)
    return app is None or request.session.get(django_otp.DEVICE_ID_SESSION_KEY) == app.persistent_id


def is_logged_in(request: HttpRequest) -> bool:
    return request.user.is_active and request.user.is_staff and passed_two_factor(request)


@never_cache
@sensitive_post_parameters()
def login_page(request: HttpRequest) -> HttpResponse:
    if request.method == "GET" and is_logged_in(request):
        return redirect(_destination(request))
    if request.user.is_authenticated and not is_logged_in(request):
        auth.logout(request)
    if "code" in request.POST:
        return _check_code(request)
    form = PasswordForm(request, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return site_page(request, "access/login.html", title="Log in", form=form)
    user: Any = form.get_user()
    if two_factor.app_of(user) is None:
        auth.login(request, user)
        return redirect(_destination(request))
    auth.logout(request)  # nobody is logged in until the code is right
    request.session[_AWAITING] = [user.pk, user.get_session_auth_hash(), time.time()]
    return _code_page(request, CodeForm())


def _check_code(request: HttpRequest) -> HttpResponse:
    if (user := _awaited(request)) is None:
        messages.error(request, "That took too long. Enter your password again.")
        return redirect(request.get_full_path())
    form = CodeForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            recovered = two_factor.check_code(user, form.cleaned_data["code"])
            del request.session[_AWAITING]
            auth.login(request, user, BACKEND)
            django_otp.login(request, two_factor.app_of(user))
            if recovered:
                left = counted(two_factor.recovery_codes_left(user), "recovery code")
                advice = "You can make new ones under Two-factor login, in your account's menu."
                messages.warning(request, f"You have {left} left. {advice}")
            return redirect(_destination(request))
    return _code_page(request, form)


def _awaited(request: HttpRequest) -> User | None:
    """Whoever gave their password a moment ago in this browser, unless it has changed since."""
    pk, password_mark, since = request.session.get(_AWAITING, [0, "", 0])
    user = working_accounts().filter(pk=pk).first()
    if user is None or time.time() - since > SECONDS_FOR_THE_CODE:
        return None
    return user if constant_time_compare(password_mark, user.get_session_auth_hash()) else None


def _code_page(request: HttpRequest, form: CodeForm) -> HttpResponse:
    return site_page(request, "access/login.html", title="Enter your code", form=form, second=True)


def _destination(request: HttpRequest) -> str:
    asked = request.POST.get("next") or request.GET.get("next", "")
    here = url_has_allowed_host_and_scheme(asked, {request.get_host()}, request.is_secure())
    return asked if here and asked.startswith(("/", "http")) else reverse("admin:index")
