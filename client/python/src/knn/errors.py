"""The exceptions of failed calls. Input that the client itself refuses raises ValueError or TypeError."""

from typing import ClassVar

from grpc import StatusCode


class KnnError(Exception):
    """A call failed. `str(error)` is the server's message, and `code` is the gRPC status."""

    code: StatusCode = StatusCode.UNKNOWN
    _by_code: ClassVar[dict[StatusCode, type["KnnError"]]] = {}

    def __init_subclass__(cls) -> None:
        KnnError._by_code.setdefault(cls.code, cls)

    @staticmethod
    def of(code: StatusCode, message: str) -> "KnnError":
        """An exception of the subclass for this code."""
        error = KnnError._by_code.get(code, KnnError)(message)
        error.code = code
        return error


class InvalidArgumentError(KnnError, ValueError):
    """A bad value, shape or name, or a count over its limit."""

    code = StatusCode.INVALID_ARGUMENT


class NotFoundError(KnnError, LookupError):
    """No such collection, alias or point."""

    code = StatusCode.NOT_FOUND


class AlreadyExistsError(KnnError):
    """A name or an id is taken."""

    code = StatusCode.ALREADY_EXISTS


class FailedPreconditionError(KnnError):
    """The call does not suit what is stored."""

    code = StatusCode.FAILED_PRECONDITION


class UnauthenticatedError(KnnError):
    """The API key is missing or wrong."""

    code = StatusCode.UNAUTHENTICATED


class PermissionDeniedError(KnnError):
    """A read-only key was used for a write."""

    code = StatusCode.PERMISSION_DENIED


class ResourceExhaustedError(KnnError):
    """A request is too large, there are too many of something, or the disk is full."""

    code = StatusCode.RESOURCE_EXHAUSTED


class UnavailableError(KnnError, ConnectionError):
    """The server cannot be reached, its storage has failed, or its cluster lacks a quorum or a shard."""

    code = StatusCode.UNAVAILABLE


class DeadlineExceededError(KnnError, TimeoutError):
    """No answer came in time. A write may still take effect."""

    code = StatusCode.DEADLINE_EXCEEDED


class DataLossError(KnnError):
    """Stored data is damaged, or a backup did not arrive whole."""

    code = StatusCode.DATA_LOSS
