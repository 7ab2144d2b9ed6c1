"""The caller's end of a call. It knows only audio, so what it has heard owes nothing to what offstage reports."""

import asyncio
import itertools
import math
import struct
import uuid
from collections.abc import AsyncIterator

from lines import FILLER
from stack import until

CALLEE = "+15550199"
# The booking example takes one deposit from a caller for a sitting, so each call has a number of its own.
NUMBERS = (f"+1555{n:07}" for n in itertools.count(100))
MIC_RATE, SPEAKER_RATE = 16000, 24000
# A spoken word is 40 ms of one sample value, its place in this list.
WORD_SAMPLES = SPEAKER_RATE // 25
_words = [""]

_FRAME = MIC_RATE // 50
_VOICE = b"".join(struct.pack("<h", int(12000 * math.sin(2 * math.pi * 200 * i / MIC_RATE))) for i in range(_FRAME))
_QUIET = bytes(2 * _FRAME)


def synthesise(text: str) -> bytes:
    audio = b""
    for word in text.split():
        _words.append(word)
        audio += struct.pack("<h", len(_words) - 1) * WORD_SAMPLES
    return audio


class Phone:
    """A framework's subclass connects it to a bot."""

    def __init__(self) -> None:
        self.id = f"call-{uuid.uuid4()}"
        self.number = next(NUMBERS)
        self.bot = None
        self.errors: list[Exception] = []
        self.transfers: list[str] = []
        self.transfer_fails = False
        self.hung_up = False
        self.voiced = False
        # Whether the bot's voice detector hears the caller.
        self.noticed = False
        self.stalled = False
        self.stall_word: str | None = None
        self._heard: list[str] = []
        self._last_sample = 0
        self._expected = 0

    @property
    def heard(self) -> str:
        return " ".join(self._heard)

    async def microphone(self) -> AsyncIterator[bytes]:
        while True:
            yield _VOICE if self.voiced else _QUIET
            await asyncio.sleep(0.02)

    def play(self, audio: bytes) -> bool:
        """Takes at most a word's worth of audio, unless that word is the one to stall at."""
        for (sample,) in struct.iter_unpack("<h", audio):
            if sample and sample != self._last_sample:
                if _words[sample] == self.stall_word:
                    self.stall_word, self.stalled = None, True
                    return False
                self._last_sample = sample
                self._heard.append(_words[sample])
        return True

    def stall_at(self, word: str) -> None:
        """Makes the bot's audio last, just before this word, until the bot stops it."""
        self.stall_word = word

    def plays_on(self) -> None:
        self.stalled = False

    async def hears(self, line: str) -> None:
        """Waits for a line that comes after the last one waited for."""
        await until(lambda: line in self.heard[self._expected :], lambda: f"for {line!r} after {self.heard!r}")
        self._expected = self.heard.index(line, self._expected) + len(line)
        await until(lambda: not self.bot_is_speaking(), "for the audio to end")
        # Words sent in the instant before the reply is reported would count as said over it.
        if self.bot and line != FILLER:
            await until(lambda: not self.bot.live._unplayed, "for the reply to be reported")

    async def opens_mouth(self) -> None:
        self.voiced = True
        await until(lambda: self.noticed and not self.stalled, "for the bot to notice the caller")

    async def falls_quiet(self) -> None:
        self.voiced = False
        await until(lambda: not self.noticed, "for the bot to notice the quiet")

    async def says(self, text: str) -> None:
        """Returns when the framework has taken the words as a turn."""
        turns = len(self.turns())
        await self.opens_mouth()
        await self.recognise(text)
        await self.falls_quiet()
        await until(lambda: len(self.turns()) > turns, f"for {text!r} to be a turn")

    async def is_hung_up_on(self) -> None:
        await until(lambda: self.hung_up, lambda: f"for a hang-up after {self.heard!r}")

    async def dial(self, playbook: str = "booking", *, sip: bool = True, **options: object) -> None:
        """Starts the manual's bot. With `sip`, the framework has a transfer of its own."""
        raise NotImplementedError

    async def recognise(self, text: str, *, final: bool = True) -> None:
        """Makes the recogniser give these words."""
        raise NotImplementedError

    def turns(self) -> list[str]:
        """Returns the caller's turns in the framework's own history."""
        raise NotImplementedError

    def bot_is_speaking(self) -> bool:
        raise NotImplementedError

    async def types(self, text: str) -> None:
        raise NotImplementedError

    async def presses(self, keys: str) -> None:
        raise NotImplementedError

    async def leaves(self) -> None:
        """Returns when the bot has stopped."""
        raise NotImplementedError
