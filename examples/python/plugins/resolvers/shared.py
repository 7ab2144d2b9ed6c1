from typing import Any


class SharedResolver:
    def customer(self, ctx: dict[str, Any]) -> str:
        return f"customer {ctx['user_id']}"
