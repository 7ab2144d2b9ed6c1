"""A client for the offstage gateway. The frameworks are in offstage.pipecat and offstage.livekit."""

from offstage._client import Client
from offstage._errors import OffstageError
from offstage._live import Flush, Hangup, Live, Reply, Transfer
from offstage.wire import Event, Input, SessionInfo, Speech, State, Turn

__all__ = [
    "Client",
    "Event",
    "Flush",
    "Hangup",
    "Input",
    "Live",
    "OffstageError",
    "Reply",
    "SessionInfo",
    "Speech",
    "State",
    "Transfer",
    "Turn",
]
