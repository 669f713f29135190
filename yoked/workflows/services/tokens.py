"""Keep, test and forget the site's token for a service."""

from django.views.decorators.debug import sensitive_variables

from studies.team import Actor
from studies.vault.secrets import forget_secret, keep_secret
from studies.vault.services import PROLIFIC, ZENODO, Service
from tablefiles.errors import InputError
from yoked.workflows.access.accounts import require_administrator

_HARMLESS_PATH = {PROLIFIC: "users/me/", ZENODO: "api/deposit/depositions?size=1"}


@sensitive_variables()
def set_token(user: Actor, service: Service, token: str) -> None:
    require_administrator(user)
    if service.token_in_environment:
        raise InputError(f"{service.variable('TOKEN')} is set on the server, and comes first.")
    keep_secret(service.secret_name, service.url, token)


def check_token(user: Actor, service: Service) -> None:
    require_administrator(user)
    service.call("GET", _HARMLESS_PATH[service])


def forget_token(user: Actor, service: Service) -> None:
    require_administrator(user)
    forget_secret(service.secret_name)
