"""Files that keep each connector's classes and search index from one start to the next.

A file is named for a keyed hash of all that it was worked out from, and signed with the store's key. So a stale file is
never looked for, and one that is damaged, edited or moved is worked out again.
"""

import contextlib
import hashlib
import hmac
import json
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import toolcrib
from toolcrib.catalog.segment import Segment
from toolcrib.errors import ToolcribError
from toolcrib.gateway.upstreams.codec import decode, encode
from toolcrib.home import cache_folder
from toolcrib.policy import Verdict
from toolcrib.store.vault import Vault

log = logging.getLogger(__name__)

T = TypeVar("T")

FORMAT = 1
MAX_BYTES = 512 * 1024 * 1024
UNUSED_SECONDS = 30 * 86_400
LEAST_CACHED_CHARS = 2_000
"""For a shorter listing, everything is worked out about as fast as files are read."""
_SIGNATURE_CHARS = 64


def _code_stamp() -> str:
    """Our code and packs. An editable install changes them without a new version number."""
    digest = hashlib.sha256(f"{FORMAT} {sys.version} {sys.byteorder}".encode())
    for folder, inner, names in os.walk(Path(toolcrib.__file__).parent):
        inner[:] = sorted(each for each in inner if each != "__pycache__")
        for name in sorted(names):
            with contextlib.suppress(OSError):
                status = os.stat(path := os.path.join(folder, name))
                digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"))
    return digest.hexdigest()


# Taken as the code is loaded: by the first search, an upgrade may have replaced the files under a running gateway.
_CODE = _code_stamp()


class Cache:
    """Any thread may use it. A cache that cannot be read or written costs only time."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self._pruned = False

    def verdicts(self, inputs: object, work_out: Callable[[], dict[str, Verdict]]) -> dict[str, Verdict]:
        return self._kept("classes", inputs, work_out, self._verdicts_to_bytes, _verdicts_from_bytes)

    def segment(self, inputs: object, work_out: Callable[[], Segment]) -> Segment:
        return self._kept("index", inputs, work_out, Segment.to_bytes, Segment.from_bytes)

    def value(self, kind: str, inputs: object, work_out: Callable[[], T]) -> T:
        """Something small, made of what `encode` takes."""
        return self._kept(
            kind,
            inputs,
            work_out,
            lambda each: json.dumps(encode(each)).encode(),
            lambda data: decode(json.loads(data)),
        )

    def _kept(
        self,
        kind: str,
        inputs: object,
        work_out: Callable[[], T],
        dump: Callable[[T], bytes],
        load: Callable[[bytes], T],
    ) -> T:
        try:
            key = self.vault.keyed_hash(json.dumps([_CODE, kind, encode(inputs, for_key=True)]))
            path = self._folder / f"{key[:40]}.{kind}"
        except (TypeError, RecursionError, ToolcribError) as error:
            log.debug("The %s cannot be cached: %s", kind, error)
            return work_out()
        if (data := self._read(path)) is not None:
            return load(data)
        value = work_out()
        try:
            self._write(path, dump(value))
        except (TypeError, RecursionError, OSError) as error:
            log.debug("The %s cannot be cached: %s", kind, error)
        return value

    @cached_property
    def _folder(self) -> Path:
        return cache_folder("tools")

    def _signature(self, path: Path, data: bytes) -> bytes:
        return self.vault.keyed_hash(f"cache {path.name} {hashlib.sha256(data).hexdigest()}").encode()

    def _read(self, path: Path) -> bytes | None:
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size <= MAX_BYTES:
                with path.open("rb") as file:
                    signature, data = file.read(_SIGNATURE_CHARS), file.read()
                if hmac.compare_digest(signature, self._signature(path, data)):
                    with contextlib.suppress(OSError):
                        path.touch()
                    return data
        return None

    def _write(self, path: Path, data: bytes) -> None:
        """With no flush, as this may be on a read's path: a torn file fails its signature."""
        if not self._pruned:
            self._pruned = True
            self._prune()
        descriptor, scratch = tempfile.mkstemp(dir=path.parent, suffix=".part")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines([self._signature(path, data), data])
            os.replace(scratch, path)
        finally:
            Path(scratch).unlink(missing_ok=True)

    def _prune(self) -> None:
        files = []
        for entry in os.scandir(self._folder):
            with contextlib.suppress(OSError):
                files.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        total = 0
        for used, size, name in sorted(files, reverse=True):
            if (total := total + size) > MAX_BYTES or used < time.time() - UNUSED_SECONDS:
                with contextlib.suppress(OSError):
                    os.unlink(name)

    def _verdicts_to_bytes(self, verdicts: Mapping[str, Verdict]) -> bytes:
        """Each distinct verdict once, and then each tool's place among them."""
        distinct: dict[str, int] = {}
        places = {
            name: distinct.setdefault(self.vault.seal(encode(each)), len(distinct)) for name, each in verdicts.items()
        }
        text = f"[[{','.join(distinct)}],{json.dumps(places)}]"
        if quotes_secret(text):
            raise TypeError("they quote a secret")
        return text.encode()


def quotes_secret(sealed: str) -> bool:
    """A reference to a secret is all that is not ASCII in sealed text."""
    return not sealed.isascii()


def _verdicts_from_bytes(data: bytes) -> dict[str, Verdict]:
    encoded, places = json.loads(data)
    distinct: list[Any] = [decode(each) for each in encoded]
    return {name: distinct[place] for name, place in places.items()}
