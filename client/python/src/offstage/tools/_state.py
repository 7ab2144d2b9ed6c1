"""The session as a playbook's function sees it, under the names that SuperDialog gives it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from ._calls import JSON


@dataclass
class Slot:
    value: Any
    status: str


@dataclass
class Result:
    ok: bool
    status: int | None
    data: Any
    error: str | None


@dataclass
class Utterance:
    role: str
    text: str


@dataclass
class State:
    """A copy, with real values. To change the session, use slot_updates and env_updates."""

    checkpoint_id: str | None
    slots: dict[str, Slot]
    env: dict[str, Any]
    tool_results: dict[str, Result]
    transcript: list[Utterance]

    @classmethod
    def of(cls, argument: JSON) -> Self:
        rest = argument.get("state", {})
        confirmed = rest.get("confirmed") or []
        return cls(
            checkpoint_id=rest.get("checkpoint"),
            slots={
                name: Slot(value, "confirmed" if name in confirmed else "provisional")
                for name, value in argument["slots"].items()
            },
            env=rest.get("env") or {},
            tool_results={
                name: Result(r["ok"], r.get("status"), r.get("data"), r.get("error"))
                for name, r in argument["results"].items()
            },
            transcript=[Utterance(m["role"], m["content"]) for m in rest.get("transcript") or []],
        )

    def slot_value(self, key: str) -> Any:
        return self.slots[key].value if key in self.slots else None

    def filled(self, keys: Iterable[str]) -> bool:
        return self.slots.keys() >= set(keys)

    def confirmed(self, keys: Iterable[str]) -> bool:
        return {name for name, slot in self.slots.items() if slot.status == "confirmed"} >= set(keys)
