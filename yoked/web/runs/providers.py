"""The Providers pages, where an administrator adds an address with its key and tests it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from model_runs.providers import provider_names
from studies.models import Study
from studies.setting_fields import values_of
from tablefiles.wording import counted
from yoked.web.base import is_htmx, refusals_on, refusals_shown, site_page, site_tool, study_url
from yoked.web.design.study_forms import SettingsForm
from yoked.workflows.services import providers

SERVICES = {
    "openai": ("OpenAI", "https://api.openai.com/v1"),
    "anthropic": ("Anthropic", "https://api.anthropic.com/v1"),
    "google": ("Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    "openrouter": ("OpenRouter", "https://openrouter.ai/api/v1"),
    "ollama": ("Ollama", "http://127.0.0.1:11434/v1"),
    "llama_cpp": ("llama.cpp", "http://127.0.0.1:8080/v1"),
    "vllm": ("vLLM", "http://127.0.0.1:8000/v1"),
}


def provider_title(name: str) -> str:
    """As its makers write it, for a provider that has a known service's name."""
    return SERVICES[name][0] if name in SERVICES else name


_KEPT = "It is stored encrypted, is sent only to this address, and is never shown again."


@site_tool("providers", "Providers", administrators=True)
def provider_list(request: HttpRequest) -> HttpResponse:
    return site_page(
        request,
        "providers/list.html",
        title="Providers",
        providers=providers.provider_summaries(),
        services=SERVICES,
    )


@site_tool("add-provider", under="Providers", administrators=True, route="providers/add/")
@sensitive_post_parameters()
@sensitive_variables()
def add_provider(request: HttpRequest) -> HttpResponse:
    """`service` fills the form in, and `study` is the study to go back to."""
    service = request.GET.get("service", "")
    label, url = SERVICES.get(service, ("a provider", ""))
    name = service if url and service not in provider_names() else ""
    form = SettingsForm(request, providers.PROVIDER, {"name": name, "url": url})
    form.fields["key"] = _key_field(f"{_KEPT} A server of your own may need none.")
    if form.is_valid():
        with refusals_on(form):
            given = {name: form.cleaned_data[name] for name in providers.PROVIDER}
            row = providers.add_provider(request.user, given, form.cleaned_data["key"])
            return _test_and_leave(request, row.name)
    return site_page(request, "providers/form.html", title=f"Add {label}", form=form)


@site_tool("provider", under="Providers", administrators=True, route="providers/edit/<name>/")
@sensitive_post_parameters()
@sensitive_variables()
def change_provider(request: HttpRequest, name: str) -> HttpResponse:
    provider = next((each for each in providers.provider_summaries() if each.name == name), None)
    if provider is None or provider.stored is None:
        raise Http404
    settings = {key: field for key, field in providers.PROVIDER.items() if key != "name"}
    form = SettingsForm(request, settings, values_of(provider.stored, settings))
    stays = "Leave this empty to keep the stored key. Changing the address clears it."
    form.fields["key"] = _key_field(stays if provider.has_key and not provider.problem else _KEPT)
    if provider.has_key:
        form.fields["no_key"] = forms.BooleanField(label="Remove the stored key", required=False)
    if form.is_valid():
        with refusals_on(form):
            given = dict(form.cleaned_data)
            key, no_key = given.pop("key"), given.pop("no_key", False)
            providers.change_provider(request.user, name, given, key or ("" if no_key else None))
            return _test_and_leave(request, name)
    title = f"Provider {name}"
    return site_page(request, "providers/form.html", title=title, form=form, provider=provider)


@site_tool("test-provider", administrators=True, acts=True, route="providers/test/<name>/")
def test_provider(request: HttpRequest, name: str) -> HttpResponse:
    return _test_and_leave(request, name)


@site_tool("remove-provider", administrators=True, acts=True, route="providers/remove/<name>/")
def remove_provider(request: HttpRequest, name: str) -> HttpResponse:
    with refusals_shown(request):
        providers.remove_provider(request.user, name)
        messages.success(request, f"Provider {name} is removed, with its key.")
    return redirect("admin:providers")


def _key_field(help_text: str) -> forms.CharField:
    # The browser keeps it through a refusal, since no page may hold it. And a password manager
    # must not fill in the administrator's own password, which would go to the provider.
    attributes: dict[str, Any] = {"hx-preserve": True, "autocomplete": "new-password"}
    widget = forms.PasswordInput(attributes)
    return forms.CharField(label="API key", required=False, help_text=help_text, widget=widget)


def _test_and_leave(request: HttpRequest, name: str) -> HttpResponse:
    url = reverse("admin:providers")
    with refusals_shown(request):
        test = providers.try_provider(request.user, name)
        if test.problem:
            url += f"#provider-{name}"
        else:
            models = counted(len(test.model_ids), "model")
            messages.success(request, f"Provider {name} answers, and lists {models}.")
            asked = request.GET.get("study", "")
            if asked.isdecimal() and (study := Study.objects.filter(pk=asked[:18]).first()):
                url = study_url(study, "add-models")
    return HttpResponse(headers={"HX-Redirect": url}) if is_htmx(request) else redirect(url)
