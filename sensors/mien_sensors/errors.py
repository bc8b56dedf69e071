"""The errors that a user can act on."""


class InputError(Exception):
    """Bad input. The message names the file or device, the cause and, where there is one, the remedy."""


class SourceError(InputError):
    """A camera or recording can't be opened, or has stopped delivering."""
