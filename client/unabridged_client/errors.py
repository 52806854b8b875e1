"""Errors whose message is meant for the user: it names the cause and, if there is one, a cure."""


class UnabridgedError(Exception):
    """The root of every expected failure."""


class InputError(UnabridgedError):
    """A text, question or option that cannot be read as given."""


class ModelError(UnabridgedError):
    """A checkpoint or bundle that cannot be used as asked."""


class ServiceError(UnabridgedError):
    """A failure of the service. Each kind carries its HTTP status."""

    status = 500

    @property
    def is_about_one_file(self) -> bool:
        """Any other failure would meet the next file too."""
        return self.status in (409, 410, 500)


class BadRequestError(ServiceError):
    status = 400


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class TooManyDocumentsError(ForbiddenError):
    def __str__(self) -> str:
        return f"You hold {self.args[0]:,} documents, which is the limit. Delete some."


class TooManyBytesError(ForbiddenError):
    def __str__(self) -> str:
        return f"Your documents would take over the limit of {self.args[0]:,} bytes. Delete some."


class NotFoundError(ServiceError):
    status = 404


class NoDocumentError(NotFoundError):
    def __str__(self) -> str:
        return f"There is no document {self.args[0]!r}. It may have expired or been deleted."


class NoReviewError(NotFoundError):
    def __str__(self) -> str:
        return f"There is no review {self.args[0]!r}. It may have expired or been deleted."


class IdleError(ServiceError):
    status = 408


class ConflictError(ServiceError):
    status = 409


class OtherVersionError(ConflictError):
    """Made of a model's name, its fingerprint, and the one that a request pinned."""

    def __str__(self) -> str:
        name, own, pinned = self.args
        return f"The model {name!r} has the fingerprint {own}, and the request pins {pinned!r}."


class DamagedError(ServiceError):
    """Something stored is missing or unreadable, and cannot be rebuilt."""

    status = 410


class TooLargeError(ServiceError):
    status = 413


class MediaTypeError(ServiceError):
    status = 415


class ChecksumError(ServiceError):
    status = 460


class TemporaryError(ServiceError):
    """A failure that passes without any change to the request."""

    status = 503


class OverloadError(TemporaryError):
    status = 429


class StoreDownError(TemporaryError):
    pass


class StoreFullError(TemporaryError):
    status = 507


class DeadlineError(ServiceError):
    status = 504


def cause_of(error: Exception) -> str:
    """For a user. An unexpected error's own message may quote what it failed on."""
    unexpected = f"An unexpected {type(error).__name__}. The service's log has the details."
    return str(error) if isinstance(error, UnabridgedError) else unexpected
