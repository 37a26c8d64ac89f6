"""The errors and warnings that users are meant to read."""


class StampError(Exception):
    """A problem that the user can fix. Its message is one line that says how."""

    def __init__(self, message: str) -> None:
        # File names and library messages may hold line breaks.
        super().__init__(" ".join(message.splitlines()))


class VersionGoneError(StampError):
    """A server no longer has the model version that a call was pinned to."""


class UnusualBoxWarning(UserWarning):
    """A box's proportions are far from all that the class was trained on."""
