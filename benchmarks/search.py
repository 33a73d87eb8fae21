"""Search quality and speed, beside bm25s and FastMCP's BM25. Times are CPU time, within one run."""

import argparse
import json
import math
import random
import re
import statistics
import string
import sys
import time
from collections import Counter
from functools import cache, partial
from pathlib import Path

from toolcrib.catalog import Catalog
from toolcrib.catalog.learning import Experience, Lesson
from toolcrib.catalog.loading import service_of
from toolcrib.catalog.names import identifier
from toolcrib.catalog.search import Searcher, part_of
from toolcrib.catalog.words import spelled
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.openapi.api import Api
from toolcrib.semantic import load_ranker

HERE = Path(__file__).parent
SUBJECTS = {
    "filesystem memory time": "file memory time",
    "filesystem git github playwright notion kubernetes redis": "git file playwright pupp brows notion kube k8s redis",
    "pagerduty postman": "pagerduty postman api incident",
}
"""Catalogs of recorded servers, each with the words that mark the queries which it might answer."""


def prepared(catalog, ranker):
    if ranker:
        ranker.prepare(catalog)
        if not ranker.wait():
            sys.exit(f"The model is not available: {ranker.problem}")
    return ranker


def ours(catalog, ranker=None):
    catalog.warm()
    return partial(catalog.search, semantic=prepared(catalog, ranker))


def keys(search):
    return lambda query: [(hit.connector, hit.method) for hit in search(query).results]


@cache
def model(system):
    if system == "hybrid":
        return load_ranker() or sys.exit("Install the semantic extra and unset TOOLCRIB_SEMANTIC.")
    return None if system == "lexical" else sys.exit("Only the systems lexical and hybrid have this measure.")


def lexical(servers):
    return keys(ours(Catalog.from_dict({"servers": servers})))


def hybrid(servers):
    return keys(ours(Catalog.from_dict({"servers": servers}), model("hybrid")))


def peer_tools(servers):
    """Peers get the server's name where there are several."""
    for server in servers:
        for tool in server["tools"]:
            name = f"{server['name']} {tool['name']}" if len(servers) > 1 else tool["name"]
            yield (server["name"], tool["name"]), name, tool.get("description") or "", tool.get("inputSchema") or {}


def bm25s(servers):
    import bm25s as peer
    import Stemmer

    names, texts = [], []
    for key, name, description, schema in peer_tools(servers):
        notes = [
            f"{spelled(each)} {about.get('description', '')}" for each, about in schema.get("properties", {}).items()
        ]
        names.append(key)
        texts.append(" ".join([spelled(name), description, *notes]))
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = peer.BM25()
    index.index(peer.tokenize(texts, **options), show_progress=False)
    return lambda query: [
        names[doc] for doc in index.retrieve(peer.tokenize(query, **options), show_progress=False)[0][0]
    ]


def fastmcp(servers):
    from fastmcp.server.transforms.search.bm25 import BM25SearchTransform
    from fastmcp.tools import Tool

    listed = list(peer_tools(servers))
    names = {name: key for key, name, _, _ in listed}
    tools = [Tool.model_construct(name=name, description=text, parameters=schema) for _, name, text, schema in listed]
    transform = BM25SearchTransform(max_results=10)

    def search(query):
        try:  # It never suspends, and an event loop would only add to its time.
            transform._search(tools, query).send(None)
        except StopIteration as done:
            return [names[tool.name] for tool in done.value]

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


def task_sets(documents, gitea, half):
    """Each OpenAPI document as a catalog, with the tuning half (0) or the held-out half (1) of its requests."""
    paths = {path.stem: path for path in documents.iterdir()} | ({"gitea": gitea} if gitea else {})
    for section in (HERE / "search_tasks.txt").read_text("utf-8").split("\n[")[1:]:
        name, _, lines = section.partition("]\n")
        if name in paths:
            pairs = [line.split(" | ") for line in lines.splitlines()][half::2]
            queries = [{"query": text, "relevant": [(name, each) for each in wanted.split()]} for text, wanted in pairs]
            listing = Api(paths[name].read_text("utf-8"), ConnectorConfig(name)).listing
            yield name, Catalog([service_of(name, identifier(name), listing)]), queries


def timed(function, argument):
    start = time.process_time()
    return function(argument), time.process_time() - start


def public_sets(given):
    return {folder.name: load(folder) for folder in sorted((given.data / "search").iterdir()) if folder.is_dir()}


def recorded(given, names):
    folder = given.data / "catalogs"
    servers = [json.loads((folder / f"{name}.json").read_text("utf-8")) | {"name": name} for name in names]
    return Catalog.from_dict({"servers": servers})


def quality(system, given):
    """nDCG@10 on the public sets."""
    sets = public_sets(given)
    searches = {name: SYSTEMS[system](servers) for name, (servers, _) in sets.items()}
    scores = {name: ndcg(searches[name], queries) for name, (_, queries) in sets.items()}
    scores["mean"] = statistics.mean(scores.values())
    scores["mcp-short with typos"] = ndcg(searches["mcp-short"], with_typos(sets["mcp-short"][1]))
    return ", ".join(f"{name} {score:.3f}" for name, score in scores.items())


def tasks(system, given):
    """How often a right operation is first, or among the first five, for the task-worded requests."""
    lines = []
    for half, name in enumerate(["tuning", "held out"]):
        firsts, fives = [], []
        for _, catalog, queries in task_sets(given.data / "openapi", given.gitea, half):
            search = keys(ours(catalog, model(system)))
            for query in queries:
                right = [key in query["relevant"] for key in search(query["query"])]
                firsts.append(any(right[:1]))
                fives.append(any(right[:5]))
        lines.append(
            f"{name} ({len(firsts)}) first {statistics.mean(firsts):.0%}, in five {statistics.mean(fives):.0%}"
        )
    return "; ".join(lines)


def misses(system, given):
    """How often `weak` is set, on queries that have an answer and on queries that have none."""

    def weak(catalog, queries):
        search = ours(catalog, model(system))
        return [search(query["query"]).weak for query in queries]

    sets = public_sets(given)
    rates = {name: weak(Catalog.from_dict({"servers": servers}), queries) for name, (servers, queries) in sets.items()}
    held_out = task_sets(given.data / "openapi", given.gitea, 1)
    rates["held-out tasks"] = [each for _, catalog, queries in held_out for each in weak(catalog, queries)]
    chance = random.Random(0)
    noise = [" ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in "ab") for _ in range(100)]
    for names, subjects in SUBJECTS.items():
        unanswerable = {"noise": [{"query": text} for text in noise]} | {
            name: [each for each in sets[name][1] if not re.search(subjects.replace(" ", "|"), str(each).lower())][
                ::step
            ]
            for name, step in {"mcp-short": 1, "metatool": 5}.items()
        }
        catalog = recorded(given, names.split())
        for name, queries in unanswerable.items():
            rates.setdefault(f"unanswerable {name}", []).extend(weak(catalog, queries))
    return ", ".join(f"{name} {statistics.mean(each):.1%}" for name, each in rates.items())


def learning(system, given):
    """nDCG@10 on half of each set, before and after the other half's right hits were called."""
    lines = []
    for name, (servers, queries) in public_sets(given).items():
        index, lessons = Searcher(map(part_of, Catalog.from_dict({"servers": servers}).services)), []
        nearest = ranker.nearest(index) if (ranker := prepared(index, model(system))) else None
        search, experience = partial(index.search, limit=10, nearest=nearest), Experience(lessons)
        random.Random(0).shuffle(queries)
        for query in queries[::2]:
            hits = search(query["query"]).results
            calls = {hit.path: 1 for hit in hits if [hit.connector, hit.method] in query["relevant"]}
            lessons.append(Lesson(index.terms(query["query"], experience), calls))
        before, after = (ndcg(keys(partial(search, experience=each)), queries[1::2]) for each in (None, experience))
        lines.append(f"{name} {before:.3f} to {after:.3f}")
    return ", ".join(lines)


def reading(system, given):
    """The bytes of search and describe answers that lead to the tools of each task in tests/tasks."""
    catalog = recorded(given, ["filesystem", "memory", "everything"])
    search, read = ours(catalog, model(system)), Counter()
    for task in (HERE.parent / "tests/tasks/tasks.txt").read_text("utf-8").split("\n## ")[1:]:
        called = re.findall(r"\b(?:files|memory|everything)\.\w+(?=\()", task)
        paths = [path for each in dict.fromkeys(called) if catalog.find(path := each.replace("files.", "filesystem."))]
        found = search(task.splitlines()[1], 5)
        rest = [
            path for path in paths if not any(hit.path == path and "…" not in hit.signature for hit in found.results)
        ]
        whole = found.to_dict()
        bare = [{key: value for key, value in hit.items() if key != "signature"} for hit in whole["results"]]
        answers = {
            "search without signatures": [whole | {"results": bare}],
            "with them": [whole],
            "brief": [found.to_dict(brief=True)],
            "describe for each tool": [catalog.describe(path, "python").to_dict() for path in paths],
            "once for the rest": [catalog.describe(rest, "python").to_dict()] if rest else [],
        }
        read.update({name: sum(len(json.dumps(answer)) for answer in each) for name, each in answers.items()})
    return "; ".join(f"{name} {size:,}" for name, size in read.items())


def speed(system, given):
    """The time to build an index, and the median time of a query."""
    servers, queries = load(given.data / "search" / "mcp-short")
    servers = [server | {"name": f"{server['name']} {copy}"} for copy in range(given.copies) for server in servers]
    search, seconds = timed(SYSTEMS[system], servers)
    median = statistics.median(timed(search, query["query"])[1] for query in queries)
    return f"{sum(len(each['tools']) for each in servers):,} tools, build {seconds:.2f} s, p50 {median * 1000:.2f} ms"


SYSTEMS = {build.__name__: build for build in (lexical, hybrid, bm25s, fastmcp)}


def main():
    measures = {each.__name__: each for each in (quality, speed, tasks, misses, learning, reading)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures, help=" ".join(f"{k}: {v.__doc__}" for k, v in measures.items()))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, help="by default lexical, and any peers")
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared" / "data")
    parser.add_argument("--gitea", type=Path, help="the swagger.v1.json that a Gitea serves, for its tasks")
    parser.add_argument("--copies", type=int, default=4, help="of mcp-short's tools, for speed")
    given = parser.parse_args()
    if not (given.data / "search").is_dir():
        parser.error(f"{given.data} has no folder `search`. Name the folder of the data sets with --data.")
    peers = ["bm25s", "fastmcp"] if given.measure in ("quality", "speed") else []
    for system in given.systems or ["lexical", *peers]:
        print(f"{system}: {measures[given.measure](system, given)}", flush=True)


if __name__ == "__main__":
    main()
