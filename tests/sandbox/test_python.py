"""Python scripts: the liberties that they may take, and what is refused before they run."""
# ruff: noqa: E501

import ast
import json

import pytest

from tests.support.sandbox import prepare, run
from toolcrib.sandbox.base import SLEEP, ScriptError

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def language():
    return "python"


IDIOMS = [
    "import itertools\nany(1 / x for x in [1, 0]), all(1 / x < 0 for x in [1, 0]), next(i for i in itertools.count() if i)",
    "next((a + b for a, _ in ['xy'] for b in a if b == 'z'), None), any(x for x in [])",
    "d = {'a': 1, 'b': 2}\nmax(d, key=d.get), sorted('aB', key=str.lower), list(map(str.strip, [' a']))",
    "d, l = {'a': 1}, [1, 2, 3, 4]\ndel d['a'], l[0], l[1:]\nd, l",
    "import re\nre.sub('a', lambda m: m[0].upper(), 'éaba'), re.compile('(a)').subn(r'\\1\\1', 'aa'), re.sub('a', 'b', 'A', flags=re.I)",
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
    "from collections import Counter, defaultdict\nd = defaultdict(list)\nd['a'].append(1)\nd, Counter('aab').most_common(1)",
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
    [
        *("import numpy", "(await files.read()).json()", "rows = await files.list()\nrows.push(1)", "math.nope(1)"),
        *(
            "from os import environ",
            "os.path.exists('a')",
            "p = pathlib.Path('a') / 'b'\np.exists()",
            "import threading",
        ),
        *("import urllib.request", "from json import nope", "import bz2"),
    ],
)
async def test_a_gap_is_refused_beforehand(sandbox, code):
    with pytest.raises(ScriptError, match="The sandbox has no"):
        await prepare(sandbox, code)


@pytest.mark.parametrize(
    ("code", "result"),
    [
        (
            "row = await files.read()\nrow.name, {'a': {'b': 1}}.a.b, getattr(row, 'args'), list(row.keys())[0]",
            ["files.read", 1, [], "name"],
        ),
        ("sum(len(await files.list()) for _ in range(2)), [true, null]", [4, [True, None]]),
        (
            "datetime.now().year, urllib.parse.quote(' '), xml.dom.minidom.parseString('<a/>').firstChild.tagName",
            [2023, "%20", "a"],
        ),
        ("from files import list as names\nimport files as f\nawait names() + await f.list()", [*"abab"]),
        ("n: int = 1\nfrom math import *\ndef f():\n  global n\n  n += 1\nf()\nif n: return floor(n)\n3", 2),
        ("try:\n  if 1: return 1\nexcept: return 2\nfinally: print()\n3", 1),
        ("def f(x: Nope) -> Nope.a: return 1\ny: Nope = f(1)\ny", 1),
        ("try: import numpy\nexcept ImportError: numpy = 0\nnumpy", 0),
        ("exec('def f(): return 1')\nf(), [eval('x') for x in [2]]", [1, [2]]),
        ("def f(): return asyncio.run(files.list())\ntime.sleep(1)\nf() + await asyncio.run(files.list())", [*"abab"]),
        (
            "t = asyncio.create_task(files.list())\nwhile not t.done(): await asyncio.sleep(0)\n{'t': t}",
            {"t": ["a", "b"]},
        ),
        ("await asyncio.gather([files.list(), asyncio.to_thread(len, 'a')])", [["a", "b"], 1]),
        (
            "files = sqlite3.connect(':memory:')\nfiles.execute('select 1').fetchall(), await files.list()",
            [[[1]], ["a", "b"]],
        ),
        ("csv.field_size_limit(sys.maxsize)\nsys.maxsize", 2**63 - 1),
        ("type A[T] = list[T]\ndef f[T](x: T): return t'{x}'.values\nf(1)", [1]),
        ("sys.exit()\n1", None),
        (
            "class C(enum.Enum): A = 1\nclass P:\n  __slots__ = ['x']\np = P()\np.x = C.A\np, uuid.UUID(int=0).hex[0]",
            [{"x": 1}, "0"],
        ),
    ],
)
async def test_a_script_may_be_written_loosely(sandbox, code, result):
    assert (await run(sandbox, code, bindings={"files": {"read", "list", "execute"}})).result == result


async def test_a_failure_in_a_task_group_keeps_its_code(sandbox):
    outcome = await run(sandbox, "async with asyncio.TaskGroup() as group:\n  group.create_task(files.fail())")
    assert (outcome.error.code, outcome.error.details["line"]) == ("tool_error", 2)


async def test_tasks_that_wait_for_each_other_end_the_script(sandbox):
    assert "wait for each other" in (await run(sandbox, "await asyncio.Event().wait()")).error.message


async def test_a_module_that_the_check_did_not_see_reaches_nothing_either(sandbox):
    code = "o = __import__('os')\ntry: o.listdir('/')\nexcept OSError: print(dict(o.environ))\n"
    outcome = await run(sandbox, code + "__import__('socket').socket()")
    assert (outcome.logs, outcome.error.code) == (["{}"], "unsupported")


async def test_every_source_of_time_and_chance_is_the_runs(sandbox):
    code = (
        "query = sqlite3.connect(':memory:').execute('select random(), datetime()').fetchone()\n"
        "[os.urandom(8).hex(), secrets.token_hex(), uuid.uuid4(), uuid.uuid7(), random.Random().random(), query[0]],"
        " [query[1], datetime.now(), time.gmtime()[0]]"
    )
    first, again = [(await run(sandbox, code)).result for _ in range(2)]
    other = (await run(sandbox, code, seed=2, now=0)).result
    assert first == again and all(a != b for a, b in zip(first[0], other[0], strict=True))
    assert first[1] == ["2023-11-14 22:13:20", "2023-11-14T22:13:20", 2023]


async def test_a_set_has_the_same_order_in_every_build(sandbox):
    """Paused runs depend on it. If a new CPython changes it, they need a mode of their own."""
    assert (await run(sandbox, "hash('a'), sys.flags.hash_randomization")).result == [-468864544, 0]
