"""What a function that `offstage-tools` serves may import. None has to."""

from ._calls import StatusError, UnknownError, UnsentError, idempotency_key
from ._state import State

__all__ = ["State", "StatusError", "UnknownError", "UnsentError", "idempotency_key"]
