"""The one error that Commonground raises for bad input."""


class InputError(ValueError):
    """A file, flag, config or player that cannot be used. The message is one line that names the cause."""
