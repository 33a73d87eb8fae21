"""The recorded answers of @cloudflare/codemode, apart from those that are marked as its defects."""

import json

import pytest

from tests.support import shared
from toolcrib.catalog import describe_target, generate_types_from_json_schema, sanitize_tool_name, search_connectors
from toolcrib.errors import UnknownTargetError

BETTER_TYPES = {
    "ref-defs": "type T = { a?: P; b?: P; } type P = { x: number; }",
    "ref-recursive": "type T = { name?: string; children?: T[]; }",
    "allOf-with-union": "type T = ({ a?: string; } | { b?: string; }) & { c?: string; }",
    "anyOf-beside-properties": "type T = { a?: string; b?: string; }",
    "props-and-typed-map": "type T = { n: number; [key: string]: string | number; }",
    "default-and-bounds": "type T = { /** @default 25 @maximum 100 */ limit?: number; }",
}
BETTER_FIRST_HITS = {
    "remove file": "files.delete",
    "isue": "github.create_issue",
    "天気": "calendar.tenki",
    "storage": "files.",
    "cc": "mail.send",
    "email email": "mail.",  # Two tools say "email" once each, and the shorter description wins.
    "directory listing": "files.list",
}


def recorded(name):
    data = json.loads(shared(f"cases/{name}.json").read_text("utf-8"))
    for case in data["cases"]:
        given = case["input"]
        yield case, given, data["catalogs"][given["catalog"]] if "catalog" in given else None


def squeezed(text):
    return "".join(text.split())


def test_names_are_sanitized_alike():
    for case, given, _ in recorded("sanitize"):
        assert sanitize_tool_name(given["name"]) == case["expected"]


def test_schemas_give_the_same_types_or_better():
    for case, given, _ in recorded("schema-to-ts"):
        text = generate_types_from_json_schema({"t": {"inputSchema": given["schema"]}}).partition("\ndeclare const")[0]
        wanted = BETTER_TYPES.get(case["id"]) or case.get("better") or case["expected"]
        assert squeezed(text.replace("type TOutput = unknown", "").replace("TInput", "T")) == squeezed(wanted)


def test_declarations_are_the_same_but_never_declare_a_name_twice():
    for case, given, _ in recorded("generate-types"):
        text = generate_types_from_json_schema(given["descriptors"])
        starts = [line.split(" = ")[0].split(":")[0] for line in text.splitlines() if "Input" in line]
        assert len(set(starts)) == len(starts)
        assert "better" in case or squeezed(text) == squeezed(case["expected"])


def test_the_same_targets_are_described_and_a_near_miss_is_an_error():
    for case, given, descriptions in recorded("describe"):
        if case.get("better", "").startswith("Raise"):
            with pytest.raises(UnknownTargetError):
                describe_target(given["target"], descriptions, given.get("snippets"))
            continue
        found = describe_target(given["target"], descriptions, given.get("snippets")).to_dict()
        for key in case["expected"].keys() - {"path", "types"}:
            assert found[key] == case["expected"][key], given


def test_clear_first_hits_are_kept_and_wrong_ones_mended():
    for case, given, descriptions in recorded("search"):
        found = search_connectors(given["query"], descriptions, given.get("snippets")).results
        hits = case["expected"]["results"]
        if "better" in case and given["query"] in BETTER_FIRST_HITS:
            assert found[0].path.startswith(BETTER_FIRST_HITS[given["query"]])
        elif "better" in case or not hits:
            assert found == [], given
        else:
            close = [(hit["connector"], hit["method"]) for hit in hits if hit["score"] >= 0.9 * hits[0]["score"]]
            assert (found[0].connector, found[0].method) in close, given
