"""The vectors of a catalog, cached on disk by the text that was embedded."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress

import numpy as np

from toolcrib.errors import ToolcribError
from toolcrib.home import cache_folder
from toolcrib.semantic.model import Model

FORMAT = 1
_BATCH = 64


class Vectors:
    def __init__(self, model: Model, size: int) -> None:
        self._model = model
        self._matrix = np.zeros((size, len(model.embed(""))), np.float32)
        self._caching = True

    def fill(self, texts: Sequence[str], wanted: Callable[[], bool]) -> bool:
        """Embed what the cache lacks, saving as it goes. False if it stopped because it is no longer `wanted`."""
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            keys = [hashlib.sha256(text.encode(errors="replace")).digest()[:16] for text in batch]
            cached = dict(self._cache(f"SELECT key, vector FROM vectors WHERE key IN ({_marks('?', keys)})", keys))
            fresh: list[bytes] = []
            for row, (key, text) in enumerate(zip(keys, batch, strict=True), start):
                if not wanted():
                    return False
                if len(cached.get(key, b"")) != 2 * self._matrix.shape[1]:
                    cached[key] = self._model.embed(text).astype("<f2").tobytes()
                    fresh += (key, cached[key])
                self._matrix[row] = np.frombuffer(cached[key], "<f2")
            if fresh:
                self._cache(f"INSERT OR REPLACE INTO vectors VALUES {_marks('(?, ?)', fresh[::2])}", fresh)
        return True

    def nearest(self, text: str, count: int, also: Collection[int], among: Collection[int] | None) -> dict[int, float]:
        cosines = self._matrix @ self._model.embed(text)
        rows = np.arange(len(cosines)) if among is None else np.array(sorted(among), np.intp)
        best = rows[np.argsort(-cosines[rows], kind="stable")[:count]]
        return {row: float(cosines[row]) for row in (*best.tolist(), *also)}

    def _cache(self, statement: str, values: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
        """SQLite keeps processes apart. A cache that cannot be used costs only time."""
        if not self._caching:
            return []
        path = None
        try:
            path = cache_folder("vectors") / f"v{FORMAT}-{self._model.fingerprint}.sqlite3"
            with closing(sqlite3.connect(path, timeout=10)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
                return database.execute(statement, values).fetchall()
        except (sqlite3.Error, ToolcribError) as error:
            logging.getLogger(__name__).warning("Search vectors are not cached: %s", str(error))
            if path and type(error) is sqlite3.DatabaseError:  # Corrupt, and would stay so.
                with suppress(OSError):
                    path.unlink()
            self._caching = False
            return []


def _marks(mark: str, values: Sequence[bytes]) -> str:
    return ", ".join([mark] * len(values))
