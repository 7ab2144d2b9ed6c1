"""Sealed values, as docs/functions.md describes them."""

import base64
import json
import os
from typing import Any

import zstandard
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

Envelope = dict[str, str]

_JSON, _ZSTD = 1, 2
_COMPRESS_FROM = 2 << 10
_MIN_KEY_LENGTH = 32


class Key:
    def __init__(self, text: str) -> None:
        if len(text) < _MIN_KEY_LENGTH:
            raise ValueError(f"a key in OFFSTAGE_KEY is shorter than {_MIN_KEY_LENGTH} characters")
        material = HKDF(SHA256(), length=36, salt=None, info=b"offstage seal").derive(text.encode())
        self.id, self.cipher = material[:4], AESGCM(material[4:])

    def seal(self, value: object) -> Envelope:
        plain, form = json.dumps(value, allow_nan=False).encode(), _JSON
        if len(plain) >= _COMPRESS_FROM:
            plain, form = zstandard.compress(plain), _ZSTD
        header, nonce = b"os" + bytes([form]) + self.id, os.urandom(12)
        return {"sealed": base64.b64encode(header + nonce + self.cipher.encrypt(nonce, plain, header)).decode()}


class Keys:
    def __init__(self, texts: str) -> None:
        self._keys = [Key(text.strip()) for text in texts.split(",") if text.strip()]
        if not self._keys:
            raise ValueError(
                "OFFSTAGE_KEY is not set; give it the offstage worker's, which `dev` keeps in .offstage/key"
            )
        self.first = self._keys[0]

    def open(self, envelope: Envelope) -> tuple[Any, Key]:
        """Returns the value, and the key that its sender is sure to have."""
        box = base64.b64decode(envelope["sealed"])
        header, nonce, body = box[:7], box[7:19], box[19:]
        for key in self._keys:
            if key.id == header[3:]:
                plain = key.cipher.decrypt(nonce, body, header)
                if header[2] == _ZSTD:
                    plain = zstandard.ZstdDecompressor().decompressobj().decompress(plain)
                return json.loads(plain), key
        raise WrongKeyError(f"the Python worker's OFFSTAGE_KEY lacks the key {header[3:].hex()}")


class WrongKeyError(Exception):
    pass
