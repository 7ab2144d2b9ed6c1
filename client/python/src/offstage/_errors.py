from typing import Any


class OffstageError(Exception):
    """A refusal or a failure.

    `code` is the gateway's, or `unreachable` or `transfer_failed`. `status` is the HTTP status, if there was one.
    """

    def __init__(self, code: str, message: str, status: int | None = None) -> None:
        super().__init__(code, message, status)
        self.code = code
        self.message = message
        self.status = status

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def error_from(body: Any, status: int | None = None) -> OffstageError:
    """Reads the gateway's error object. A proxy in front of it may have answered with something else."""
    match body:
        case {"error": {"code": str(code), "message": str(message)}}:
            return OffstageError(code, message, status)
    return OffstageError("unreachable", f"the answer, with status {status}, is not the gateway's", status)
