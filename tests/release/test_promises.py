"""Each promise in docs/security.md names a test that exists."""

import ast
import re

import pytest

from tests.support import ROOT

PROMISED = (ROOT / "docs" / "security.md").read_text("utf-8").partition("## What is promised")[2]
ROWS = [row for table in re.findall(r"\|---\|---\|\n((?:\|.*\n)+)", PROMISED) for row in table.splitlines()]


def test_no_mention_of_a_test_escapes_the_check():
    assert len(ROWS) == PROMISED.count("::") > 0


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.split("|")[1].strip())
def test_a_promise_names_a_test_that_exists(row):
    named = re.fullmatch(r"\|.+\| `([\w/]+\.py)::(test_\w+)` \|", row)
    assert named, "The row names no test."
    module = ast.parse((ROOT / "tests" / named[1]).read_text("utf-8"))
    assert named[2] in {each.name for each in module.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)}
