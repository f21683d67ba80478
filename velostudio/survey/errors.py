"""The one exception that is the user's to fix."""


class InputError(ValueError):
    """Bad input. The message names the file or value, and the cause."""


class OutsideError(InputError):
    """Something that is well formed, but does not lie in the volume."""


class AmbiguousInputError(InputError):
    """The input can be read in more than one way; setting `option` decides."""

    def __init__(self, message: str, option: str) -> None:
        super().__init__(message)
        self.option = option
