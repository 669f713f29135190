"""Add, change, test and remove providers. Only an administrator may: other staff choose a name."""

import re
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from model_runs.chat.listing import list_models
from model_runs.models import BATCH, ProviderTest, StoredProvider
from model_runs.providers import (
    ADDRESS_RULE,
    Provider,
    find_provider,
    key_name,
    names_in_environment,
    plain_address,
    plain_name,
    provider_names,
)
from studies.setting_fields import (
    SettingError,
    Values,
    assign,
    checked_values,
    fault_of,
    settings_of,
)
from studies.team import Actor, actor_name
from studies.vault.secrets import forget_secret, has_secret, keep_secret
from tablefiles.errors import InputError
from yoked.workflows.access.accounts import require_administrator

PROVIDER = {"name": StoredProvider._meta.get_field("name"), **settings_of(StoredProvider)}


@dataclass(frozen=True)
class ProviderSummary:
    """A provider as it may be shown, which is without its key."""

    name: str
    stored: StoredProvider | None  # None for one from the environment
    url: str
    has_key: bool
    exposes_key: bool
    problem: str  # why it cannot be used as it is set up
    test: ProviderTest | None  # the last, if it was of this address

    @property
    def models(self) -> list[str]:
        return list(self.test.model_ids) if self.test else []


@sensitive_variables()
def provider_summaries() -> list[ProviderSummary]:
    stored = StoredProvider.objects.exclude(name__in=names_in_environment()).in_bulk()
    tests, summaries = ProviderTest.objects.in_bulk(), []
    for name in provider_names():
        row, test, problem = stored.get(name), tests.get(name), ""
        try:
            provider = find_provider(name)
        except InputError as error:
            provider, problem = Provider(name, row.url if row else "", ""), str(error)
        has_key = has_secret(key_name(name), row.url) if row else bool(provider.key)
        test = test if test and test.url == provider.url else None
        summaries.append(
            ProviderSummary(name, row, provider.url, has_key, provider.exposes_key, problem, test)
        )
    return summaries


@sensitive_variables()
@transaction.atomic
def add_provider(user: Actor, given: Values, key: str = "") -> StoredProvider:
    require_administrator(user)
    name = plain_name(given["name"])
    if name == plain_name(BATCH) or not re.fullmatch(r"[a-z0-9_]+", name):
        raise SettingError(name="Use letters from a to z, digits and _, as in openai or my_lab.")
    if name in provider_names():
        raise SettingError(name=f"There is a provider called {name} already.")
    return _save(user, StoredProvider(), {**given, "name": name}, key)


@sensitive_variables()
@transaction.atomic
def change_provider(
    user: Actor, name: str, given: Values, key: str | None = None
) -> StoredProvider:
    """Without a `key`, it keeps its own unless its address changes. An empty one removes it.
    Work that is under way goes on with the new settings."""
    require_administrator(user)
    row = _stored(name)
    return _save(user, row, {**given, "name": row.name}, key)


@transaction.atomic
def remove_provider(user: Actor, name: str) -> None:
    """Its runs keep their replies. Any that are under way stop, and say why."""
    require_administrator(user)
    row = _stored(name)
    forget_secret(key_name(row.name))
    ProviderTest.objects.filter(provider=row.name).delete()
    row.delete()


@sensitive_variables()
def try_provider(user: Actor, name: str) -> ProviderTest:
    """Ask for its models, and keep the outcome. After a failure, the earlier list stays."""
    require_administrator(user)
    provider = find_provider(name)
    test = ProviderTest.objects.filter(provider=provider.name, url=provider.url).first()
    test = test or ProviderTest(provider=provider.name, url=provider.url)
    try:
        test.model_ids, test.problem = list_models(provider), ""
    except InputError as error:
        test.problem = str(error)
    test.tested_at = timezone.now()
    test.save()
    return test


def _stored(name: str) -> StoredProvider:
    name = plain_name(name)
    if name in names_in_environment():
        raise InputError(f"Provider {name} is set in the server's environment. Change it there.")
    if name not in provider_names():
        raise InputError(f"There is no provider called {name}.")
    return StoredProvider.objects.select_for_update().get(name=name)


def _save(user: Actor, row: StoredProvider, given: Values, key: str | None) -> StoredProvider:
    values = checked_values(given, PROVIDER)
    if "url" in values:
        values["url"] = plain_address(values["url"])
        if values["url"] is None:
            raise SettingError(url=f"It {ADDRESS_RULE}")
    moved = "url" in assign(row, values)
    if key:
        with fault_of("key"):
            keep_secret(key_name(row.name), row.url, key)
    elif moved or key is not None:
        forget_secret(key_name(row.name))
    if moved or key is not None:
        ProviderTest.objects.filter(provider=row.name).delete()
    row.changed_by = actor_name(user)
    row.save()
    return row
