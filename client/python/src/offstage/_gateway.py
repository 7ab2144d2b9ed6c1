"""What the REST client and the live connection share: the address, the key and the rule for trying again."""

import asyncio
import os
import random
import time
from urllib.parse import quote

import aiohttp
from yarl import URL

from offstage._errors import OffstageError

PATIENCE = 30.0


class Gateway:
    def __init__(self, url: str | None, api_key: str | None) -> None:
        url = url or os.environ.get("OFFSTAGE_URL") or "http://127.0.0.1:8080"
        if not url.startswith(("http://", "https://")):
            raise ValueError("the gateway's URL must begin with http:// or https://")
        # The chat route's base URL ends in /v1, and is the one that people have to hand.
        self._base = str(URL(url)).rstrip("/").removesuffix("/v1")
        key = os.environ.get("OFFSTAGE_API_KEY") if api_key is None else api_key
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def url(self, *parts: str) -> URL:
        """Returns a route under /v1/sessions. A part may hold any character."""
        for part in parts:
            if part in ("", ".", ".."):
                raise ValueError(f"{part!r} cannot name a session or a webhook")
        return URL("/".join([self._base, "v1/sessions", *(quote(part, safe="") for part in parts)]), encoded=True)

    def open(self) -> aiohttp.ClientSession:
        # The gateway answers within a minute, and pings a stream more often than that.
        timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=90)
        # Each event stream holds a connection, so a limit would let streams starve requests.
        return aiohttp.ClientSession(headers=self._headers, timeout=timeout, connector=aiohttp.TCPConnector(limit=0))


class Retry:
    """Paces the attempts of one outage, and ends them `patience` seconds after its first failure."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.reset()

    def reset(self) -> None:
        self._deadline: float | None = None
        self._pause = 0.05

    async def after(self, error: Exception) -> None:
        """Returns when it is time to try again. Raises OffstageError if trying again is no use."""
        if isinstance(error, OffstageError) and error.status not in (None, 429, 502, 503, 504):
            raise error
        if self._deadline is None:
            self._deadline = time.monotonic() + self.patience
        if time.monotonic() >= self._deadline:
            if isinstance(error, OffstageError):
                raise error
            raise OffstageError("unreachable", f"no answer from the gateway: {error}") from error
        # Spread out, since a gateway that dies drops all of its calls at once.
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, 1)


FAILURES = (OffstageError, aiohttp.ClientError, OSError)
