"""Errors whose message is meant for the user: it names the cause and, if there is one, a cure."""


class UnabridgedError(Exception):
    """The root of every expected failure."""


class InputError(UnabridgedError):
    """A text, question or option that cannot be read as given."""


class ModelError(UnabridgedError):
    """A checkpoint or bundle that cannot be used as asked."""
