import gc
import os
import sqlite3
import subprocess
import sys
import weakref
from contextlib import closing

import pytest

from tests.support import ROOT
from toolcrib.catalog import Catalog
from toolcrib.home import cache_folder
from toolcrib.semantic import load_ranker

TOOLS = {"forecast": "Get the weather forecast", "transfer": "Move money between accounts"}
CATALOG = Catalog.from_dict({"name": "app", "tools": [{"name": k, "description": v} for k, v in TOOLS.items()]})


def test_without_a_model_search_goes_on_by_words(monkeypatch, tmp_path):
    monkeypatch.delenv("TOOLCRIB_SEMANTIC")
    ranker = load_ranker(str(tmp_path))
    ranker.prepare(CATALOG)
    assert not ranker.wait(60)
    assert "tokenizer.json" in ranker.problem
    assert CATALOG.search("weather", semantic=ranker).ranker == "lexical"


@pytest.mark.slow
def test_the_model_finds_a_paraphrase_that_shares_no_word(monkeypatch):
    monkeypatch.delenv("TOOLCRIB_SEMANTIC")
    ranker = load_ranker(True)
    ranker.prepare(CATALOG)
    assert ranker.wait(120), ranker.problem
    found = CATALOG.search("will it rain", semantic=ranker)
    assert (found.ranker, found.results[0].method) == ("hybrid", "forecast")
    assert CATALOG.search("will it rain").results == []


def test_the_setting_and_the_variable_turn_it_off(monkeypatch):
    assert load_ranker(True) is None
    monkeypatch.delenv("TOOLCRIB_SEMANTIC")
    assert load_ranker(False) is None


def run(code, **environment):
    """What a new process prints, with a ranker that has finished its work on CATALOG."""
    start = (
        "from tests.semantic.test_ranker import *; ranker = load_ranker(); ranker.prepare(CATALOG); ranker.wait(120)"
    )
    environment = os.environ | {"TOOLCRIB_SEMANTIC": "on"} | environment
    command = [sys.executable, "-c", f"{start}; {code}"]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True).stdout.strip()


def test_offline_with_no_model_search_goes_on_by_words(tmp_path):
    code = "found = CATALOG.search('weather', semantic=ranker); print(found.ranker, found.results[0].method)"
    assert run(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path)) == "lexical forecast"


@pytest.mark.slow
def test_another_process_uses_the_cached_vectors_and_a_broken_cache_is_replaced(monkeypatch, tmp_path):
    monkeypatch.setenv("TOOLCRIB_CACHE", str(tmp_path))
    code = "print(CATALOG.search('will it rain', semantic=ranker).results[0].method)"
    assert run(code) == "forecast"
    (cache,) = cache_folder("vectors").glob("*.sqlite3")
    with closing(sqlite3.connect(cache)) as database, database:
        keys, vectors = zip(*database.execute("SELECT key, vector FROM vectors"), strict=True)
        database.executemany("UPDATE vectors SET vector = ? WHERE key = ?", zip(vectors[::-1], keys, strict=True))
    assert run(code) == "transfer"
    cache.write_bytes(b"not a database" * 100)
    assert (run(code), cache.exists()) == ("forecast", False)


@pytest.mark.slow
def test_each_catalog_in_use_keeps_its_vectors_and_no_other(monkeypatch):
    monkeypatch.delenv("TOOLCRIB_SEMANTIC")
    ranker, catalogs = load_ranker(True), [Catalog(CATALOG.services) for _ in range(3)]
    list(map(ranker.prepare, catalogs))
    assert ranker.wait(120), ranker.problem
    assert {each.search("rain", semantic=ranker).ranker for each in catalogs} == {"hybrid"}
    assert CATALOG.search("rain", semantic=ranker).ranker == "lexical"
    vectors = weakref.ref(ranker.nearest(catalogs.pop()).__self__)
    gc.collect()
    assert vectors() is None
