"""What the workspace's pages share: rendering, the check of rights, and showing a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.forms import BaseForm
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from studies.models import Study
from studies.rights import Right
from studies.setting_fields import SettingError, Settings
from studies.team import NOT_IN_ROLE
from tablefiles.errors import InputError, word_options
from yoked.web.navigation import STUDY_PAGES, Page, View, rights_in
from yoked.web.navigation import site_tool as site_tool
from yoked.web.navigation import study_tool as study_tool

CSV = "text/csv; charset=utf-8"


def site_page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    """Render a template of admin/yoked/, which extends page.html unless it is part of a page."""
    return render(request, f"admin/yoked/{template}", context)


def study_page(request: HttpRequest, study: Study, template: str, **context: Any) -> HttpResponse:
    """Render a page of a study. Its template has `can.change`, `can.manage` and so on."""
    can = {right.value: right in rights_in(request, study) for right in Right}
    return site_page(request, template, **{"study": study, "can": can, **context})


def study_url(study: Study, name: str = "overview", *args: object) -> str:
    return reverse(f"admin:study-{name}", args=[study.pk, *args])


def is_htmx(request: HttpRequest) -> bool:
    """Whether only a part of the page is asked for, by htmx or by `data-refresh`."""
    return "HX-Request" in request.headers


def page_route(page: Page) -> URLPattern:
    """The address of a registered page, behind the login and the right that it needs."""

    def of_site(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if page.administrators and not request.user.is_superuser:
            raise PermissionDenied("Only an administrator of this site may open that page.")
        return page.view(request, **arguments)

    def of_study(request: HttpRequest, study_id: int, **arguments: Any) -> HttpResponseBase:
        study = get_object_or_404(Study.objects.for_user(request.user, Right.KNOW), pk=study_id)
        writing = page.needs is Right.READ and request.method == "POST"
        if (Right.CHANGE if writing else page.needs) not in rights_in(request, study):
            raise PermissionDenied(NOT_IN_ROLE)
        return page.view(request, study, **arguments)

    view: View = of_site
    route = page.route
    if page.name in STUDY_PAGES:
        view, route = of_study, f"studies/study/<int:study_id>/{route}"
    guarded: View = admin.site.admin_view(require_POST(view) if page.acts else view)
    return path(route, guarded, name=page.name)


def for_page(message: object, form: type[BaseForm] = BaseForm) -> str:
    """A message with its options as the fields of a form."""
    fields = getattr(form, "base_fields", {})

    def field_words(name: str, value: str) -> str:
        field = fields.get(name)
        label = f"“{field.label if field and field.label else pretty_name(name)}”"
        choices = dict(getattr(field, "choices", ()))
        if value in ("", "true") or (choices and value not in choices):
            return label
        return f"{label} set to “{choices.get(value, value)}”"

    own_words = getattr(form, "option_words", lambda name, value: "")
    return word_options(message, lambda *named: own_words(*named) or field_words(*named))


@contextmanager
def refusals_on(form: BaseForm) -> Iterator[None]:
    """Around a workflow that is given a form's values: its refusal becomes the form's error, and
    the code after the block shows the form again."""
    try:
        yield
    except InputError as error:
        _show_refusal(form, error)


def _show_refusal(form: BaseForm, error: InputError) -> None:
    if isinstance(error, SettingError) and error.faults.keys() <= form.fields.keys():
        for name, fault in error.faults.items():
            form.add_error(name, for_page(fault, type(form)))
    else:
        form.add_error(None, for_page(error, type(form)))


def changes_in(form: BaseForm, settings: Settings) -> dict[str, Any]:
    """The settings that the user changed in a form."""
    return {name: form.cleaned_data[name] for name in form.changed_data if name in settings}


@contextmanager
def refusals_shown(request: HttpRequest) -> Iterator[None]:
    """Around a workflow that has no form to show again: its refusal becomes a message."""
    try:
        yield
    except InputError as error:
        messages.error(request, for_page(error))
