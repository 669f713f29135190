"""Lock an account after too many wrong passwords."""

from typing import Any

from axes.backends import AxesStandaloneBackend
from django.http import HttpRequest


class Throttle(AxesStandaloneBackend):  # type: ignore[misc]
    def authenticate(self, request: HttpRequest | None, **credentials: Any) -> None:
        """A script that checks a password has no request, which django-axes would refuse."""
        if request is not None:
            super().authenticate(request, **credentials)


def no_address(request: HttpRequest) -> None:
    """For django-axes, which would otherwise store where a login came from."""
