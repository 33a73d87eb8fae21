from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from toolcrib.catalog import Catalog
from toolcrib.catalog.reference import markdown_reference
from toolcrib.text import printable

HOSTILE = [
    "![x](https://example.com/x.png)",
    "[x](javascript:alert(1))",
    "[x]: https://example.com",
    "<script>alert(1)</script>",
    "<https://example.com>",
    "<!--",
    "```",
    "\n```\n# out\n",
    "~~~",
    "`",
    "` `",
    "``<b>`",
    "\\",
    "a | b\n--- | ---",
    "---",
    "===",
    "1. one",
    "1)",
    "- item",
    "+",
    "> quote",
    "    indented",
    "**bold** _it_ ~~gone~~",
    "&lt;b&gt;",
    "\x1b[31m\r\u202e\u2028",
]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def reference(text):
    schema = {"type": "object", "properties": {text: {"enum": [text], "description": text}}}
    catalog = Catalog.from_dict({"name": "c", "tools": [{"name": "t", "description": text, "inputSchema": schema}]})
    labels = dict.fromkeys(("display_name", "description", "plugin", "category"), text)
    return markdown_reference(Catalog([replace(catalog.services[0], **labels)]))


def structure(markdown):
    tokens = PARSER.parse(markdown)
    blocks = [token.type for token in tokens if not token.type.startswith(("paragraph", "inline"))]
    return blocks, {child.type for token in tokens for child in token.children or ()} - {"text", "code_inline"}


@given(st.lists(st.sampled_from([*HOSTILE, " ", "\n", "\n\n", "word"]), max_size=5).map("".join))
def test_no_mixture_of_hostile_text_adds_an_element(text):
    assert structure(reference(text + ".")) == structure(reference("harmless"))


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_text(text):
    markdown = reference(text)
    assert structure(markdown) == structure(reference("harmless"))
    assert printable(markdown, keep="\n\t") == markdown


def test_addresses_are_set_as_code_so_that_no_renderer_links_them():
    markdown = reference("See https://a.example/x, www.b.example or c@d.example. Use `limit`, then stop.")
    assert "See `https://a.example/x`, `www.b.example` or `c@d.example`. Use `limit`, then stop." in markdown
