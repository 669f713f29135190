"""The one exception for mistakes that a user can mend, and how a message names an option."""

import re
from collections.abc import Callable

_OPTION = re.compile(r"⟦option (\w+) ?([^⟧]*)⟧")


class InputError(Exception):
    """Bad input. The message names the cause and is shown without a traceback."""


def option(name: str, value: str = "") -> str:
    """Stands for an option in an error or a note, with the value to give it, if any.

    The command line words it as a flag, the admin as a field and the API as a parameter. It is
    plain text, so it lasts when a message is quoted in another, or stored with a job.
    """
    return f"⟦option {name} {value}⟧" if value else f"⟦option {name}⟧"


def word_options(message: object, words: Callable[[str, str], str]) -> str:
    """Replace each option in a message by what `words` makes of its name and value."""
    return _OPTION.sub(lambda found: words(found[1], found[2]), str(message))


def options_in(message: str) -> list[tuple[str, str]]:
    """The name and the value of each option in a message."""
    return _OPTION.findall(message)
