"""Keeps vectors for each catalog that is still in use, working in the background."""

import atexit
import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from toolcrib.catalog import Catalog
from toolcrib.catalog.fields import MAX_DESCRIPTION, connector_of, name_of
from toolcrib.catalog.search import Nearest, Searcher
from toolcrib.catalog.words import spelled

if TYPE_CHECKING:
    from toolcrib.semantic.model import Model

Searchable = Catalog | Searcher
"""A gateway has its index without a catalog, whose tools would all have to be classified."""

_CLOSE_WAIT = 2


class Ranker:
    def __init__(self, folder: Path | None) -> None:
        self.problem: str | None = None
        """Why the model cannot be used, once that is known."""
        self.folder = folder
        self._model: Model | None = None
        # None until a catalog's vectors are ready. They go when it does, as when a profile's tools change.
        self._vectors: WeakKeyDictionary[Searchable, Nearest | None] = WeakKeyDictionary()
        self._working = False
        self._closed = False
        self._changed = threading.Condition()

    def prepare(self, catalog: Searchable) -> None:
        """Start on a catalog's vectors, and return at once."""
        with self._changed:
            if self._closed or self.problem or catalog in self._vectors:
                return
            self._vectors[catalog] = None
            if not self._working:
                self._working = True
                atexit.register(self.close)  # The runtime may crash if Python exits in mid-inference.
                threading.Thread(target=self._work, name="toolcrib-vectors", daemon=True).start()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether every prepared catalog's vectors are ready, after waiting at most `timeout` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: not self._working, timeout)
            return not self._closed and not self.problem and not self._working

    def nearest(self, catalog: Searchable) -> Nearest | None:
        return self._vectors.get(catalog)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._vectors.clear()
        self.wait(_CLOSE_WAIT)

    def _work(self) -> None:
        while catalog := self._next():
            try:
                self._embed(catalog)
            except Exception as error:  # Whatever the hub or the runtime raises, search must go on.
                logging.getLogger(__name__).warning("Search is by words alone, as the model failed: %s", error)
                self.problem = str(error) or type(error).__name__

    def _next(self) -> Searchable | None:
        with self._changed:
            waiting = [catalog for catalog, nearest in self._vectors.items() if nearest is None]
            if waiting and not self.problem:
                return waiting[-1]  # The older ones may be out of use by the time that this is done.
            self._working = False
            atexit.unregister(self.close)
            self._changed.notify_all()
            return None

    def _embed(self, catalog: Searchable) -> None:
        from toolcrib.semantic.model import Model
        from toolcrib.semantic.vectors import Vectors

        self._model = self._model or Model(self.folder)
        if isinstance(catalog, Searcher):
            subjects = list(catalog.subjects())
        else:
            subjects = [(connector_of(each), name_of(each), each.description) for each in catalog.entries]
        texts = [
            f"{spelled(connector)} {spelled(name)}: {text[:MAX_DESCRIPTION]}" for connector, name, text in subjects
        ]
        vectors = Vectors(self._model, len(texts))
        finished = vectors.fill(texts, lambda: not self._closed)
        with self._changed:
            if finished and not self._closed:
                self._vectors[catalog] = vectors.nearest
