"""Search quality and speed, beside bm25s and FastMCP's BM25. Times are CPU time, within one run."""

import argparse
import json
import math
import random
import statistics
import string
import sys
import time
from pathlib import Path

from toolcrib.catalog import Catalog
from toolcrib.catalog.words import spelled
from toolcrib.semantic import load_ranker


def lexical(servers, ranker=None):
    catalog = Catalog.from_dict({"servers": servers})
    catalog.warm()
    if ranker:
        ranker.prepare(catalog)
        if not ranker.wait():
            sys.exit(f"The model is not available: {ranker.problem}")
    return lambda query: [(hit.connector, hit.method) for hit in catalog.search(query, semantic=ranker).results]


def hybrid(servers):
    return lexical(servers, load_ranker() or sys.exit("Install the semantic extra and unset TOOLCRIB_SEMANTIC."))


def peer_tools(servers):
    """Peers get the server's name where there are several."""
    for server in servers:
        for tool in server["tools"]:
            name = f"{server['name']} {tool['name']}" if len(servers) > 1 else tool["name"]
            yield (server["name"], tool["name"]), name, tool.get("description") or "", tool.get("inputSchema") or {}


def bm25s(servers):
    import bm25s as peer
    import Stemmer

    keys, texts = [], []
    for key, name, description, schema in peer_tools(servers):
        notes = [
            f"{spelled(each)} {about.get('description', '')}" for each, about in schema.get("properties", {}).items()
        ]
        keys.append(key)
        texts.append(" ".join([spelled(name), description, *notes]))
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = peer.BM25()
    index.index(peer.tokenize(texts, **options), show_progress=False)
    return lambda query: [
        keys[doc] for doc in index.retrieve(peer.tokenize(query, **options), show_progress=False)[0][0]
    ]


def fastmcp(servers):
    from fastmcp.server.transforms.search.bm25 import BM25SearchTransform
    from fastmcp.tools import Tool

    listed = list(peer_tools(servers))
    keys = {name: key for key, name, _, _ in listed}
    tools = [Tool.model_construct(name=name, description=text, parameters=schema) for _, name, text, schema in listed]
    transform = BM25SearchTransform(max_results=10)

    def search(query):
        try:  # It never suspends, and an event loop would only add to its time.
            transform._search(tools, query).send(None)
        except StopIteration as done:
            return [keys[tool.name] for tool in done.value]

    search("build the index")
    return search


def ndcg(search, queries):
    scores = []
    for query in queries:
        relevant = {tuple(each) for each in query["relevant"]}
        gain = sum(1 / math.log2(rank + 2) for rank, key in enumerate(search(query["query"])) if key in relevant)
        scores.append(gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(relevant), 10))))
    return statistics.mean(scores)


def with_typos(queries):
    """One letter dropped, swapped, added or changed in the longest word of each query."""
    chance = random.Random(0)
    for query in queries:
        word = max(query["query"].split(), key=len)
        cut, letter = chance.randrange(1, max(len(word) - 1, 2)), chance.choice(string.ascii_lowercase)
        start, end = word[:cut], word[cut:]
        typo = start + chance.choice([end[1:], end[1:2] + end[:1] + end[2:], letter + end, letter + end[1:]])
        yield query | {"query": query["query"].replace(word, typo, 1)}


def load(folder):
    queries = [json.loads(line) for line in (folder / "queries.jsonl").read_text("utf-8").splitlines()]
    return json.loads((folder / "tools.json").read_text("utf-8"))["servers"], queries


def timed(function, argument):
    start = time.process_time()
    return function(argument), time.process_time() - start


def quality(build, data):
    sets = {folder.name: load(folder) for folder in sorted(data.iterdir()) if folder.is_dir()}
    searches = {name: build(servers) for name, (servers, _) in sets.items()}
    scores = {name: ndcg(searches[name], queries) for name, (_, queries) in sets.items()}
    scores["mean"] = statistics.mean(scores.values())
    scores["mcp-short with typos"] = ndcg(searches["mcp-short"], with_typos(sets["mcp-short"][1]))
    return ", ".join(f"{name} {score:.3f}" for name, score in scores.items())


def speed(build, data, copies):
    servers, queries = load(data / "mcp-short")
    servers = [server | {"name": f"{server['name']} {copy}"} for copy in range(copies) for server in servers]
    search, seconds = timed(build, servers)
    median = statistics.median(timed(search, query["query"])[1] for query in queries)
    return f"{sum(len(each['tools']) for each in servers):,} tools, build {seconds:.2f} s, p50 {median * 1000:.2f} ms"


def main():
    systems = {build.__name__: build for build in (lexical, hybrid, bm25s, fastmcp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["quality", "speed"])
    parser.add_argument("--systems", nargs="+", choices=systems, default=["lexical", "bm25s", "fastmcp"])
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data" / "search")
    parser.add_argument("--copies", type=int, default=4, help="of mcp-short's tools, for speed")
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} does not exist. Name the folder of the search sets with --data.")
    for name in given.systems:
        found = (
            quality(systems[name], given.data)
            if given.measure == "quality"
            else speed(systems[name], given.data, given.copies)
        )
        print(f"{name}: {found}", flush=True)


if __name__ == "__main__":
    main()
