from typing import Any


class AccessResolver:
    def can_access(self, ctx: dict[str, Any], node_id: str) -> bool:
        """Only a caller who has signed in may return things."""
        return "user_id" in ctx
