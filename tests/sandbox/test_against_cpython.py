"""Python scripts give what the CPython that runs the tests gives, for fixed and for generated cases."""

import json
import random
import warnings

import pytest

from tests.support.sandbox import run
from toolcrib.sandbox.base import Mode

pytestmark = pytest.mark.anyio

IMPORTS = "import ast, csv, datetime, decimal, email, html.parser, io, json, re, sqlite3, zipfile, zoneinfo\n"
IMPORTS += "import textwrap, urllib.parse, xml.etree.ElementTree as ET\n"

FIXED = [
    r"re.sub(r'(DEBUG=)true', r'\1false', 'DEBUG=true'), re.search(r'version: (.+)$', 'version: 1.2\n')[1]",
    "try: r = datetime.datetime.strptime('3/4/24', '%m/%d/%Y')\nexcept ValueError: r = 'refused'\nr",
    "f = io.StringIO('# title\\na,b\\n1,2\\n')\nnext(f)\nlist(csv.DictReader(f))",
    "try: raise FileNotFoundError\nexcept ConnectionError: r = 1\nexcept OSError: r = 2\nr",
    "db = sqlite3.connect(':memory:')\ndb.execute('create temp table t(a)')\n"
    "db.executemany('insert into t values (?)', [[str(n) * 900] for n in range(1500)])\n"
    "db.execute('select count(*), max(length(a)) from (select a from t order by a desc)').fetchall()",
    "day = datetime.datetime(2024, 3, 30, 12, tzinfo=zoneinfo.ZoneInfo('Europe/Paris'))\n"
    "(day + datetime.timedelta(days=1)).isoformat()",
    "ast.literal_eval('{1: (2,)}'), ET.fromstring('<a><b c=\"1\"/></a>').find('b').attrib",
    "class P(html.parser.HTMLParser):\n  def handle_data(self, data): seen.append(data)\nseen = []\n"
    "P().feed('<p>a &amp; b</p>')\nseen",
    "email.message_from_string('Subject: a\\nContent-Transfer-Encoding: base64\\n\\nYg==').get_payload(decode=True)[0]",
    "b = io.BytesIO()\nwith zipfile.ZipFile(b, 'w', zipfile.ZIP_DEFLATED) as z: z.writestr('é', 'b')\n"
    "zipfile.ZipFile(b).namelist(), '日€'.encode('gb18030').hex(), b'\\x80'.decode('cp1252')",
    "class A:\n  xs = [1]\n  ys = [x for x in xs]\n  __z = 3\n  @property\n  def z(self): return A.__z\n"
    "  @z.setter\n  def z(self, value): pass\nA.ys, A().z",
    "def g():\n  while True: yield (yield 1)\nit = g()\nnext(it), it.send(5)",
    "try: raise ExceptionGroup('', [KeyError(), OSError()])\nexcept* KeyError: a = 1\nexcept* OSError: b = 2\na, b",
    "match {'a': [1, 2.5]}:\n  case {'a': [int(n), *rest]}: r = n, rest\nr",
]


@pytest.fixture(scope="module")
def language():
    return "python"


def natively(code):
    body, _, last = code.rpartition("\n")
    scope = {"__name__": "__main__"}
    with warnings.catch_warnings(action="ignore"):
        exec(body, scope)
        return json.loads(json.dumps(eval(last, scope)))


@pytest.mark.parametrize("code", FIXED)
async def test_a_fixed_case(sandbox, code):
    assert (await run(sandbox, IMPORTS + code)).result == natively(IMPORTS + code)


def expression(chance):
    """A use of the library on odd input, chosen from what is the same in every supported CPython."""

    def text(*pieces, most=6):
        return repr("".join(chance.choices(pieces, k=chance.randint(0, most))))

    def number():
        return chance.choice([chance.randint(-9, 9), chance.randint(-(2**70), 2**70), chance.uniform(-1e6, 1e6)])

    words = text("a", "B", " ", "\n", ",", '"', "é", "ß", "1", "😀", most=12)
    pattern = text("a", ".", "(a|B)", r"\w", r"\s", "+", "*?", "^", "$", r"\b", "(?P<n>1)", "[^a]", most=4)
    return chance.choice(
        [
            f"re.sub({pattern}, {text('x', chr(92) + '1', chr(92) + 'g<0>', most=2)}, {words})",
            f"re.{chance.choice(['findall', 'split'])}({pattern}, {words}, flags={chance.choice([0, 2, 8, 16])})",
            f"{words}.{chance.choice(['title', 'casefold', 'split', 'splitlines', 'swapcase', 'isalnum'])}()",
            f"{words}[{chance.randint(-9, 9)} : {chance.randint(-9, 9)} : {chance.randint(-2, 2)}]",
            f"list(csv.reader(io.StringIO({words})))",
            f"format({number()}, {text('+', '>9', ',', '.2f', 'e', 'd', '%', most=3)})",
            f"({number()}) {chance.choice(['//', '%', '*', '/', '<', '&'])} ({number()})",
            f"str(decimal.Decimal(str({number()})).quantize(decimal.Decimal('0.01')))",
            f"str(datetime.datetime.strptime({text('3', '/', '24', '12/', '2024/', most=5)}, '%m/%d/%Y'))",
            f"datetime.datetime.fromtimestamp({chance.randint(0, 16 * 10**8)}, zoneinfo.ZoneInfo('America/New_York'))"
            ".strftime('%G-%V %a %I%p %Z')",
            f"json.dumps(json.loads({text('[', ']', '1', ',', '1e3', 'null', '-', most=4)}))",
            f"urllib.parse.quote_plus({words})",
        ]
    )


@pytest.mark.parametrize("seed", range(4))
async def test_generated_uses_of_the_library(sandbox, seed):
    chance = random.Random(seed)
    cases = [expression(chance) for _ in range(250)]
    code = IMPORTS + "def attempt(f):\n  try: return f()\n  except re.error: return 'bad pattern'\n"
    code += "  except Exception as e: return type(e).__name__\n"
    code += f"[{', '.join(f'attempt(lambda: {case})' for case in cases)}]"
    got, expected = (await run(sandbox, code)).result, natively(code)
    assert dict(zip(cases, got, strict=True)) == dict(zip(cases, expected, strict=True))


def block(chance, depth):
    """Statements that note the way taken through them. `return` is where the sandbox departs from a module."""
    lines = []
    for _ in range(chance.randint(1, 2)):
        mark = chance.randrange(100)
        if depth == 0 or chance.random() < 0.3:
            lines.append(chance.choice([f"n = note({mark})"] * 3 + [f"return {mark}, n", "n //= n % 3", "n: int = 2"]))
            continue
        for head in chance.choice(
            [
                ["if n % 2:", "else:"],
                ["for n in (1, 2):"],
                ["try:", "except ZeroDivisionError:"],
                ["try:", "except BaseException:", "else:", "finally:"],
                ["with Noted():"],
            ]
        ):
            lines += [head, *(f"  {line}" for line in block(chance, depth - 1))]
    return lines


NOTES = """
def note(mark):
    print(mark)
    return mark
class Noted:
    def __enter__(self): pass
    def __exit__(self, kind, *rest): print(kind and kind.__name__)
n = 1
"""


@pytest.mark.parametrize("mode", [Mode(), Mode(look_ahead=True, monty=True)], ids=["ordinary", "rewritten"])
async def test_generated_control_flow_runs_as_the_body_of_a_function(sandbox, capsys, mode):
    for seed in range(25):
        code = NOTES + "\n".join(block(random.Random(seed), 3))
        try:
            expected = natively("def f():" + code.replace("\n", "\n  ") + "\nf()")
        except ZeroDivisionError:
            expected = "ZeroDivisionError"
        outcome = await run(sandbox, code, mode=mode)
        got = outcome.error.message.partition(":")[0] if outcome.error else outcome.value
        assert (got, outcome.logs) == (expected, capsys.readouterr().out.split()), code


async def test_a_set_of_objects_has_one_order_whatever_was_checked_before(sandbox):
    code = "class A:\n  def __init__(self, n): self.n = n\n[a.n for a in {A(n) for n in range(50)}]"
    first = (await run(sandbox, code)).result
    assert (await run(sandbox, code + " " * 30_000)).result == first
