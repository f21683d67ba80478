"""The one exception that is the user's to fix."""


class InputError(ValueError):
    """Bad input. The message names the file or value, and the cause."""


class OutsideError(InputError):
    """Something that is well formed, but does not lie in the volume."""
