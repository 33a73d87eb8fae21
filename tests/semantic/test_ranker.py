import pytest

from toolcrib.catalog import Catalog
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
