"""The exceptions that users are meant to see."""


class Seq2SeqError(Exception):
    """Bad input or a failed run. The message names the cause and, where there is one, the remedy."""


class TooLarge(Seq2SeqError):
    """The input is past a limit of size or of work."""


class Interrupted(BaseException):
    """A signal stopped training, after the run was saved. Like KeyboardInterrupt, `except Exception` lets it by."""

    def __init__(self, signal: int, message: str) -> None:
        super().__init__(message)
        self.signal = signal
