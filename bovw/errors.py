"""Failures that users can act on. Each class carries the exit code of the command line."""


class WordspotError(Exception):
    """The work could not be done. The message is one line that names the cause."""

    exit_code = 1


class BadCallError(WordspotError):
    """An argument or a query is wrong."""

    exit_code = 2


class UnreadableImageError(WordspotError):
    """A file is not an image that can be decoded."""


class BadIndexError(WordspotError):
    """The index is missing, damaged, or from a newer release."""


class UnknownLettersError(BadCallError):
    """A typed query has letters that the encoder can't read, so it has to be drawn."""
