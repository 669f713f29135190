"""The one exception for mistakes that a user can mend."""


class InputError(Exception):
    """Bad input. The message names the cause and is shown as it is, without a traceback."""
