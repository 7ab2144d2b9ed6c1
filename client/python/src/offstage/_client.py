import json
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any, Self, cast

import aiohttp
from yarl import URL

from offstage._errors import error_from
from offstage._gateway import FAILURES, PATIENCE, Gateway, Retry
from offstage.wire import Event, Input, SessionInfo, Speech, State, Turn


class Client:
    """The gateway's REST routes.

    `url` and `api_key` default to OFFSTAGE_URL and OFFSTAGE_API_KEY. A request that meets an outage is sent again,
    with the same id, for `patience` seconds. Every failure is an OffstageError.
    """

    def __init__(self, url: str | None = None, *, api_key: str | None = None, patience: float = PATIENCE) -> None:
        self._gateway = Gateway(url, api_key)
        self._patience = patience
        self._opened: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if opened := self._opened:
            self._opened = None
            await opened.close()

    async def start(
        self, id: str, playbook: str, *, slots: Mapping[str, Any] | None = None, session: SessionInfo | None = None
    ) -> Turn:
        """Starts a session or joins it, and returns its opening."""
        body = {"id": id, "playbook": playbook, "slots": dict(slots or {}), "session": session or {}}
        return cast(Turn, await self._request("POST", self._gateway.url(), body))

    async def send(self, id: str, input: Input) -> Turn:
        """Applies an input once, and returns its turn."""
        return cast(Turn, await self._request("POST", self._gateway.url(id, "inputs"), input))

    async def webhook(self, id: str, name: str, payload: Any = None, *, key: str | None = None) -> Turn:
        """Runs a webhook's handler, once for each `key`."""
        return cast(Turn, await self._request("POST", self._gateway.url(id, "webhooks", name), payload, key))

    async def state(self, id: str) -> State:
        return cast(State, await self._request("GET", self._gateway.url(id)))

    async def speech(self, id: str) -> Speech:
        return cast(Speech, await self._request("GET", self._gateway.url(id, "speech")))

    async def events(self, id: str, *, after: int = 0) -> AsyncGenerator[Event, None]:
        """Yields each event past the version `after` once, across outages, until the session closes."""
        url, retry = self._gateway.url(id, "events"), Retry(self._patience)
        while True:
            try:
                async with self._http.get(url, headers={"Last-Event-ID": str(after)}) as response:
                    if response.status == 204:
                        return
                    if response.status != 200:
                        raise error_from(await _body(response), response.status)
                    retry.reset()
                    async for event in _stream(response):
                        # Anything else is an error that ends the stream. Asking again gets it with a status.
                        if "version" in event:
                            after = event["version"]
                            yield cast(Event, event)
                # Only a 204 says that there is no more: a gateway that stops ends its streams too.
                raise ConnectionError("the stream ended")
            except FAILURES as error:
                await retry.after(error)

    @property
    def _http(self) -> aiohttp.ClientSession:
        self._opened = self._opened or self._gateway.open()
        return self._opened

    async def _request(self, method: str, url: URL, body: Any = None, key: str | None = None) -> Any:
        headers = {"Idempotency-Key": key or uuid.uuid4().hex} if method == "POST" else {}
        retry = Retry(self._patience)
        while True:
            try:
                async with self._http.request(method, url, json=body, headers=headers) as response:
                    answer = await _body(response)
                    if response.status != 200 or answer is None:
                        raise error_from(answer, response.status)
                    return answer
            except FAILURES as error:
                await retry.after(error)


async def _body(response: aiohttp.ClientResponse) -> Any:
    try:
        return json.loads(await response.read())
    except ValueError:
        return None


async def _stream(response: aiohttp.ClientResponse) -> AsyncIterator[dict[str, Any]]:
    # aiohttp's own line reader refuses a line as long as a large tool result.
    rest = b""
    async for chunk in response.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                yield json.loads(line.removeprefix(b"data:"))
