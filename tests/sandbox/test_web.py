"""The web objects and locale methods against Node: each gives Node's answer, or says that the sandbox lacks it.

The cases keep clear of the few places where a release of Node departs from the standard, which is then followed.
"""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from tests.support import program
from tests.support.sandbox import run

pytestmark = pytest.mark.anyio

EACH_CASE = """
return input.map((each) => {
  try {
    return JSON.stringify([check(each)]);
  } catch (error) {
    return error.message.startsWith("The sandbox") ? "refused" : error.name;
  }
});
"""
IN_NODE = """
const [code, input] = JSON.parse(require("fs").readFileSync(0));
console.log(JSON.stringify(new Function("input", code)(input)));
"""


@pytest.fixture(scope="module")
def language():
    return "javascript"


async def compare(sandbox, check, cases, answered=1.0):
    code = f"const check = {check};{EACH_CASE}"
    given, env = json.dumps([code, cases]).encode(), {**os.environ, "TZ": "UTC", "LC_ALL": "en_US.UTF-8"}
    expected = json.loads(subprocess.check_output([program("node"), "-e", IN_NODE], input=given, env=env))
    outcome = await run(sandbox, code, inputs=cases, seconds=600)
    compared = [row for row in zip(cases, outcome.result, expected, strict=True) if row[1] != "refused"]
    assert [row for row in compared if row[1] != row[2]][:20] == []
    assert len(compared) >= answered * len(cases)
    assert outcome.requests == []


def generated(count, make):
    generator = random.Random(15)
    return [make(generator) for _ in range(count)]


def text(r, pieces, most):
    return "".join(r.choices(pieces, k=r.randint(0, most)))


def some(r, **choices):
    return {name: value for name, values in choices.items() if (value := r.choice(values)) is not None}


async def test_fixed_cases(sandbox):
    cases = Path(__file__).with_name("web_cases.txt").read_text(encoding="utf-8").splitlines()
    await compare(sandbox, "(code) => new Function(code)()", cases)


SCHEMES = ["http:", "https:", "HTTPS:", "ws:", "ftp:", "git+ssh:", "mailto:", ""]
HOSTS = [
    "a.com",
    "B.org",
    "bücher.de",
    "1.2.3.4",
    "0x10.1",
    "[::1]",
    "u:p@c.io",
    "a.com:443",
    "a:99999",
    "a%41",
    "a b",
    "",
]
PATH = [*"ab/////\\.?#&=:@;'\"<`{é😀\t\0+", "..", "%2e", "%", "%41", "x y"]
SETTERS = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash", "href"]


def url(r):
    return r.choice(SCHEMES) + r.choice(["//", "//", "//", "/", ""]) + r.choice(HOSTS) + text(r, PATH, 8)


async def test_urls_are_parsed_and_resolved(sandbox):
    check = """([text, base]) => {
      const u = new URL(text, base ?? undefined);
      return "href origin protocol username password host hostname port pathname search hash".split(" ")
        .map((name) => u[name]);
    }"""
    bases = [None, "https://u@b.com/p/q?r#s", "git://b/p/"]
    await compare(sandbox, check, generated(250, lambda r: [r.choice([url(r), text(r, PATH, 6)]), r.choice(bases)]))


async def test_urls_are_edited(sandbox):
    def case(r):
        values = [*SCHEMES, *HOSTS, "80", "8080x", url(r), *(text(r, PATH, 5) for _ in range(12))]
        start = r.choice(["https://u:p@a.com:8/x?a=1#h", "http://a.com", "mailto:a@b.c"])
        # Node 20 drops the port when it is set to a word.
        ports = ["", "80", "443", "8080x", "65536"]
        return [start, [[name, r.choice(ports if name == "port" else values)] for name in r.choices(SETTERS, k=3)]]

    check = """([text, edits]) => {
      const u = new URL(text), params = u.searchParams;
      return edits.map(([name, value]) => ((u[name] = value), [u.href, u.origin, params.size]));
    }"""
    await compare(sandbox, check, generated(120, case))


async def test_queries_are_read_and_edited(sandbox):
    def case(r):
        # Node misreads a query that has both a broken escape and a character outside ASCII.
        pieces = r.choice([[*"ab&&==+ ?#é😀", "%C3%A9", "%26"], [*"ab&&==+%", "%ff", "%E2%82", "%AC", "%00"]])
        methods = ["append", "set", "delete", "has", "get", "getAll", "sort"]
        words = ["a", "b", "", "a b", "~*'!", "😀", "\uffff", "\0&="]
        return [text(r, pieces, 12), [[r.choice(methods), *r.choices(words, k=r.choice([1, 2, 2]))] for _ in range(4)]]

    check = """([query, calls]) => {
      const u = new URL("http://a/?" + query), alone = new URLSearchParams(query);
      const make = (p) => calls.map(([name, ...rest]) => p[name](...(/set|append/.test(name) ? [...rest, 1] : rest)));
      return [[...alone], make(alone), make(u.searchParams), String(alone), u.href];
    }"""
    await compare(sandbox, check, generated(100, case))


async def test_bytes_are_decoded_whole_or_in_chunks(sandbox):
    def case(r):
        label = r.choice(["utf-8", "utf-8", "utf-16le", "utf-16be"])
        pieces = [
            *(each.encode(label) for each in "aé€😀\ufeff"),
            *(bytes([byte]) for byte in b"\x80\xa0\xc0\xd8\xdc\xe0\xed\xf0\xf4\x90\0"),
        ]
        data = list(b"".join(r.choices(pieces[: r.choice([5, None])], k=r.randint(0, 6))))
        cuts = sorted(r.choices(range(len(data) + 1), k=r.randint(0, 2)))
        chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        return [label, some(r, fatal=[None, None, True], ignoreBOM=[None, True]), chunks]

    check = """([label, options, chunks]) => {
      const decoder = new TextDecoder(label, options);
      return chunks.map((part, n) => decoder.decode(new Uint8Array(part), { stream: n < chunks.length - 1 })).join("");
    }"""
    await compare(sandbox, check, generated(1000, case))


async def test_text_is_encoded(sandbox):
    check = """([codes, room, base64]) => {
      const text = String.fromCharCode(...codes), target = new Uint8Array(room);
      const attempt = (convert, given) => { try { return convert(given) } catch (error) { return error.name } };
      const done = new TextEncoder().encodeInto(text, target);
      return [[...new TextEncoder().encode(text)], done, [...target], attempt(btoa, text), attempt(atob, base64)];
    }"""
    codes = [0, 65, 0xE9, 0xFF, 0x20AC, 0xD83D, 0xDE00, 0xFEFF]
    cases = generated(
        400, lambda r: [r.choices(codes, k=r.randint(0, 4)), r.randint(0, 9), text(r, "QUJD+/9w== \n-", 8)]
    )
    await compare(sandbox, check, cases)


LOCALES = ["en-US", "en-GB", "en-CA"]


async def test_numbers_are_formatted(sandbox):
    def case(r):
        number = round(r.uniform(-1, 1) * 10 ** r.randint(-3, 12), r.randint(0, 5))
        value = r.choice(
            [number] * 6 + ["NaN", "-Infinity", "-0", "1e21", "12345678901234567890.125", "0x1f", "", ".5"]
        )
        options = some(
            r,
            style=[None, "percent", "currency", "currency"],
            currency=["USD", "eur", "JPY", "CHF", "CAD", "BRL", "KWD", "ISK", "SEK", "HUF", "US", None],
            useGrouping=[None, None, False, True],
            minimumIntegerDigits=[None] * 6 + [5, 0],
            minimumFractionDigits=[None, None, None, 0, 1, "2", 4],
            maximumFractionDigits=[None, None, None, 0, 1, 2.5, 20],
        )
        return [value, r.choice(LOCALES), options]

    check = "([x, ...how]) => [new Intl.NumberFormat(...how).format(x), Number(x).toLocaleString(...how)]"
    await compare(sandbox, check, generated(800, case), answered=0.9)


ZONES = ["America/New_York", "America/Los_Angeles", "Europe/London", "Europe/Paris", "Asia/Kolkata", "Australia/Sydney"]


async def test_dates_are_formatted(sandbox):
    def case(r):
        digits, words = ["numeric", "2-digit"], ["long", "short", "narrow"]
        fields = {"weekday": words, "year": digits, "month": digits + words, "day": digits}
        fields |= dict.fromkeys(["hour", "minute", "second"], digits)
        usual = [
            "",
            "year month day",
            "month day",
            "weekday year month day",
            "weekday month day",
            "year month",
            "weekday",
        ]
        names = f"{r.choice(usual)} {r.choice(['', '', 'hour', 'hour minute', 'hour minute second'])}".split()
        options = {name: r.choice(fields[name]) for name in (names if r.random() < 0.8 else r.sample([*fields], 3))}
        options |= some(
            r, hour12=[None, None, True, False], timeZone=[None, *ZONES], timeZoneName=[None, None, "short"]
        )
        method = r.choice(["toLocaleString", "toLocaleDateString", "toLocaleTimeString", "format"])
        return [r.randint(1_500_000_000, 1_760_000_000) * 1000, method, r.choice(LOCALES), options]

    # Node 20 starts the hours at 24 or 0 where `hour12` goes against the locale.
    check = f"""([time, method, ...how]) => {{
      // The sandbox knows the zones that a script names: {json.dumps(ZONES)};
      const hour = new Date(time).toLocaleString("en-GB", {{ hour: "numeric", timeZone: how[1].timeZone }});
      if (hour % 12 === 0) delete how[1].hour12;
      return method === "format" ? new Intl.DateTimeFormat(...how).format(time) : new Date(time)[method](...how);
    }}"""
    await compare(sandbox, check, generated(1200, case), answered=0.7)


ALPHABETS = [
    "aAbB019 _-.",
    "".join(map(chr, range(1, 128))),
    "aeoAEOsSéÉèêëåäöøØłlßæœ\u0301\u0323ñ\u00ad'’",
    "aZ1 .иИйЙеёЁяαΑάσς",
    "a1 ~$😀🚀✅\ufe0f\u200d日本がかカぁあ한하א٣…Ａ²",
]


async def test_text_is_compared(sandbox):
    def case(r):
        alphabet = r.choice(ALPHABETS)
        start = text(r, alphabet, 2)
        sensitivity = [None, None, "base", "accent", "case"]
        options = some(r, numeric=[None, True], sensitivity=sensitivity, caseFirst=[None, None, "upper"])
        locale = r.choice(
            ["en", "en", "de", "fr", "pt-BR"] if not alphabet.isascii() else ["en", "es", "sv", "pl", "ja", "zh"]
        )
        return [start + text(r, alphabet, 3), start + text(r, alphabet, 3), locale, options]

    await compare(sandbox, "([a, ...rest]) => a.localeCompare(...rest)", generated(2000, case), answered=0.9)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("new TextDecoder('latin1').decode(new Uint8Array([0x80, 0x9f]))", "€Ÿ"),
        ("new URL('git://a/..').pathname", "/"),
        ("Object.assign(new URL('http://a:8'), { port: 'word' }).port", "8"),
        ("new Date(0).toLocaleTimeString('en-US', { hour12: false })", "00:00:00"),
        ("new Date(0).toLocaleTimeString('en-GB', { hour12: true })", "12:00:00 am"),
    ],
)
async def test_where_node_20_departs_from_it_the_standard_is_followed(sandbox, code, expected):
    assert (await run(sandbox, code)).result == expected


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("new URL('nowhere')", "Invalid URL: nowhere"),
        ("new URL('data:,' + 'a'.repeat(8e6))", "8,000,000 characters"),
        ("new URLSearchParams('a&'.repeat(1e5))", "100,000 parameters"),
        ("new TextDecoder('shift_jis')", "cannot decode shift_jis"),
        ("'å'.localeCompare('z', 'sv')", "in the locale sv"),
        ("'i'.toLocaleUpperCase('tr')", "locale tr"),
        ("new Date(-1).toLocaleString('en', { timeZone: 'Europe/Paris' })", "before 1970"),
    ],
)
async def test_a_refusal_names_its_cause(sandbox, code, message):
    assert message in (await run(sandbox, code)).error.message


async def test_printing_fills_in_placeholders(sandbox):
    code = "console.log('%d%% %i %f %c%s %s', '4', 2.9, '1.5x', 'color: red', 'a'); console.log('100%%')"
    assert (await run(sandbox, code)).logs == ["4% 2 1.5 a %s", "100%%"]
