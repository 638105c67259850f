"""Failures that users can act on. Each class carries the exit code of the command line."""


class WordspotError(Exception):
    """The work could not be done. The message is one line that names the cause."""

    exit_code = 1


class BadCallError(WordspotError):
    """An argument or a query is wrong."""

    exit_code = 2


class NotFoundError(BadCallError):
    """There is no such book or page."""


class SourceError(BadCallError):
    """A source is missing or empty."""


class ScanChangedError(WordspotError):
    """Other content has taken the name of an indexed page."""

    def __str__(self) -> str:
        return "the scan of this page has changed since it was indexed"


class ForbiddenError(BadCallError):
    """The book's `access` does not allow this."""


class UnreadableError(WordspotError):
    """A file is damaged, or not what its name says, or past a limit."""


class BadIndexError(WordspotError):
    """The index is missing, damaged, or from a newer release."""


class ShardLostError(WordspotError):
    """No worker that holds a shard answers."""

    def __str__(self) -> str:
        return "a part of the library that this search needs is offline; try again shortly"


class UnknownLettersError(BadCallError):
    """A typed query has letters that the encoder can't read, so it has to be drawn."""


class StorageError(WordspotError):
    """A disk or an object store failed. It says nothing about any one page."""

    def __str__(self) -> str:
        location, cause = self.args
        return f"can't use {location}: {str(cause).splitlines()[0][:300]}"


class PassingError(UnreadableError):
    """A page can't be read now, through no fault of its own, so the next run tries it again."""
