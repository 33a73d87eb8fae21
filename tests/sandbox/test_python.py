"""Idioms that Monty lacks give what CPython gives."""

import ast
import json

import pytest

from tests.support.sandbox import prepare, run
from toolcrib.sandbox.base import SLEEP, ScriptError
from toolcrib.sandbox.python import surface

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def language():
    return "python"


IDIOMS = [
    "import itertools\nany(1 / x for x in [1, 0]), all(1 / x < 0 for x in [1, 0]), next(i for i in itertools.count() if i)",  # noqa: E501
    "next((a + b for a, _ in ['xy'] for b in a if b == 'z'), None), any(x for x in [])",
    "d = {'a': 1, 'b': 2}\nmax(d, key=d.get), sorted('aB', key=str.lower), list(map(str.strip, [' a']))",
    "d, l = {'a': 1}, [1, 2, 3, 4]\ndel d['a'], l[0], l[1:]\nd, l",
    "import re\nre.sub('a', lambda m: m[0].upper(), 'éaba'), re.compile('(a)').subn(r'\\1\\1', 'aa'), re.sub('a', 'b', 'A', flags=re.I)",  # noqa: E501
    "g = (x for x in [1, 2])\nnext(g), next(g), next(g, 0), next(x for x in 'ab')",
    "def evens(n, step=2):\n  for i in range(0, n, step): yield i\n  yield from 'a'\nlist(evens(5))",
    "class A(ValueError): pass\nclass B(A): pass\ntry: raise B('x')\nexcept KeyError: r = 0\n"
    "except A as e: r = type(e).__name__, str(e), isinstance(e, ValueError), e.args\nr",
    "class A(Exception): pass\ntry: int('x')\nexcept A: r = 1\nexcept ValueError as e: r = e.__class__.__name__\nr",
    "class A:\n  def __init__(self): self.x = 1\nclass B(A):\n  def __init__(self): super().__init__()\nB().x",
    "from typing import TypedDict, List\nclass Row(TypedDict):\n  a: List[int]\nRow(a=[1])",
    "from dataclasses import dataclass, asdict\n@dataclass\nclass A:\n  x: int\n  y: str = 'a'\nasdict(A(1))",
    "from urllib.parse import *\nquote('é /'), unquote('%C3%A9'), urlencode({'a': 'b c'}), parse_qs('a=1&a=2')",
    "import urllib.parse\nu = urllib.parse.urlparse('https://A.b:8/p?q#f')\nu.hostname, u.port, u.path, u.query",
    "import textwrap as t\nt.dedent('  a\\n   b'), t.fill('aa bb cc', 5), t.shorten('aa bb cc dd ee', 11)",
    "import string, statistics\nstring.punctuation, statistics.mean([1, 2])",
    "'a.'.translate(str.maketrans('', '', '.'))",
    "import csv, io\no = io.StringIO()\ncsv.writer(o).writerow('ab')\nlist(csv.reader(io.StringIO(o.getvalue())))",
    "import heapq, operator\nheapq.nlargest(1, [[1], [2]], key=operator.itemgetter(0))",
    "from datetime import date\nday = date(2021, 1, 3)\nfor date in [1]: pass\nday.isocalendar(), day.year, date",
    "id = type = str = 1\nw = 6\nf'{id!r:>{w}}{{}}{w=}', getattr({}, 'x', 2), callable(len), callable(1)",
    "import uuid\nlen(str(uuid.uuid4())), len(uuid.uuid4().hex)",
    "import os\nos.path.splitext(os.path.join('a', 'b.c'))",
    "from collections import Counter, defaultdict\nd = defaultdict(list)\nd['a'].append(1)\nd, Counter('aab').most_common(1)",  # noqa: E501
]


@pytest.mark.parametrize("code", IDIOMS)
async def test_an_idiom_gives_what_cpython_gives(sandbox, code):
    *body, last = ast.parse(code).body
    scope = {}
    exec(ast.unparse(body), scope)
    assert (await run(sandbox, code)).result == json.loads(json.dumps(eval(ast.unparse(last), scope)))


async def test_views_and_iterators_leave_as_lists(sandbox):
    outcome = await run(sandbox, "keys = {'a': 1}.keys()\nawait files.read(keys)\n{'k': [range(2), map(str, [1])]}")
    assert (outcome.requests[0].args, outcome.result) == ((["a"],), {"k": [[0, 1], ["1"]]})


async def test_a_small_value_that_unfolds_into_a_huge_one_is_refused(sandbox):
    assert (await run(sandbox, "a = [1]\nfor _ in range(40): a = [a, a]\na")).error.code == "limit_exceeded"


async def test_printing_to_standard_error_is_captured(sandbox):
    assert (await run(sandbox, "print(1, file=sys.stderr)\nsys.stdout.write('2')")).logs == ["1", "2"]


async def test_f_strings_may_reuse_their_quotes(sandbox):
    assert (await run(sandbox, 'd = {"a": "xy"}\nf"{d["a"]:>3}{"\\n".join(d["a"])}"')).result == " xyx\ny"


async def test_a_semaphore_bounds_the_calls_in_flight(sandbox):
    code = "s = asyncio.Semaphore(2)\nasync def f():\n  async with s: await files.read()\n"
    outcome = await run(sandbox, code + "len(await asyncio.gather(*[f() for _ in range(5)]))")
    assert (outcome.result, [len(batch) for batch in outcome.batches]) == (5, [2, 2, 1])


async def test_a_task_that_timed_out_makes_no_further_call(sandbox):
    code = (
        "async def slow():\n  await files.read()\n  await files.write()\n"
        "try: await asyncio.wait_for(slow(), 1)\nexcept asyncio.TimeoutError: await files.list()"
    )
    outcome = await run(sandbox, code, pick=lambda waiting: [r for r in waiting if r.name == SLEEP] or waiting[:1])
    assert (outcome.result, "files.write" in outcome.names) == (["a", "b"], False)


async def test_task_groups_and_as_completed_work(sandbox):
    code = (
        "async with asyncio.TaskGroup() as group:\n  task = group.create_task(files.list())\n"
        "task.result() + [len(await each) for each in asyncio.as_completed([files.list(), files.list()])]"
    )
    assert (await run(sandbox, code)).result == ["a", "b", 2, 2]


@pytest.mark.parametrize(
    "code",
    ["import numpy", "(await files.read()).json()", "math.nope(1)", "class A:\n @property\n def x(s): pass", "dir(1)"],
)
async def test_a_gap_is_refused_beforehand(sandbox, code):
    with pytest.raises(ScriptError, match="The sandbox has no"):
        await prepare(sandbox, code)


@pytest.mark.parametrize("module", sorted(surface.MODULES))
async def test_every_member_that_passes_the_check_exists(sandbox, module):
    members = "".join(f"{module}.{name}, " for name in surface.members(module))
    assert (await run(sandbox, f"import {module}\nlen([{members}])")).result == len(surface.members(module))
