"""What the gateway tells the model."""

import json
from collections.abc import Iterator, Sequence

from toolcrib.display.plans import id_to_decide
from toolcrib.gateway.commands import spelled, store_source
from toolcrib.gateway.consoles import DEFAULT_PORT, loopback_url, running_console
from toolcrib.gateway.session import Session
from toolcrib.gateway.upstreams.views import Section, View
from toolcrib.listing import Json, Language
from toolcrib.sandbox import GAPS, installed_languages
from toolcrib.text import counted, printable, shorten

MAX_DESCRIPTION_CHARS = 2_048
"""Where Claude Code cuts a description."""
MAX_DESCRIPTION_BYTES = 4_000
_RESERVED_BYTES = 100
_MOST_NAMED = 150

EXECUTE_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "description": "The script."},
        "language": {"type": "string", "enum": ["python", "javascript"]},
        "resume": {"type": "string", "description": "The runId of a paused run, in place of code."},
        "rollback": {"type": "boolean", "description": "Undo the run's writes if it fails or is denied."},
    },
}

_EXAMPLES: dict[Language, str] = {
    "python": """\
await codemode.search("what you need", limit=5, brief=True)  # {"results": ["signature [safety] purpose"], "weak"}
await codemode.describe(["connector.tool"])  # {"types"}; takes a list of paths or connectors
value = await connector.tool({"name": "value"})  # asyncio.gather runs calls in parallel""",
    "javascript": """\
await codemode.search("what you need", {limit: 5, brief: true}); // {results: ["signature [safety] purpose"], weak}
await codemode.describe(["connector.tool"]); // {types}; takes a list of paths or connectors
const value = await connector.tool({name: "value"}); // Promise.all runs calls in parallel""",
}
BINDINGS = """\
Await each of these. In JavaScript, pass the optional arguments of search, describe and call as an object.
codemode.search(query, limit=10, connector=None, safety=None, brief=False): find tools and snippets
  each hit is {path, signature, safety, description}, or with brief one line of text
codemode.describe(path, language=None): the declaration of a tool, a connector or a snippet, or of a list of them
codemode.call(path, arguments, raw=False): call a tool by its path; raw gives the whole reply, with any HTTP headers
codemode.run(name, input): run a snippet
codemode.result(runId): the whole result of an earlier run
codemode.undo(id): put back one of an outcome's `writes`, or all of a run's
codemode.discover_tools({}): list the tools"""
_RAW: dict[Language, str] = {"python": "raw=True", "javascript": "{raw: true}"}
_NAMES: dict[Language, str] = {"python": "Python", "javascript": "JavaScript"}


def execute_description(session: Session, view: View) -> str:
    language = session.config.language
    others = [each for each in installed_languages() if each != language]
    opening = (
        f"Run a {_NAMES[language]} script that finds and calls the tools of the connectors below. "
        f"Search, describe if the signature is not enough, then call:\n{_EXAMPLES[language]}"
    )
    lines = [
        "Reads and undoable writes run at once. Any other call pauses the run: tell the person what waits, then send "
        '{"resume": runId}, never the script again. Read first and write last, so that one plan, approved once, covers '
        "the task.",
        "The result is the last expression or `return`, plus printed text; keep it small. Variables do not carry over. "
        "A call gives the tool's value, JSON parsed; `codemode.call(path, arguments, "
        f"{_RAW[language]})` gives the whole reply. `codemode.undo(id)` takes an id from `writes`.",
        "A `weak` search found no good match: tell the person.",
        GAPS[language],
        *(f'With "language": "{each}": {GAPS[each]}' for each in others),
    ]
    if view.snippets:
        lines.append("Search also finds saved snippets: `codemode.run(name, input)`.")
    spare_bytes = MAX_DESCRIPTION_BYTES - _RESERVED_BYTES - len(json.dumps(EXECUTE_SCHEMA))
    for connectors in _connector_lists(list(view.sections.values())):
        text = "\n".join([opening, connectors, *lines])
        if (
            len(text.encode("utf-16-le", "replace")) // 2 <= MAX_DESCRIPTION_CHARS
            and len(json.dumps(text)) <= spare_bytes
        ):
            break
    return text


def _connector_lists(sections: Sequence[Section]) -> Iterator[str]:
    """Ways to name them, from the fullest to the shortest."""
    if not sections:
        yield "There are no connectors yet. The person can add some with `toolcrib init` or `toolcrib add`."
    if len(sections) <= _MOST_NAMED:
        for hint_chars in (160, 100, 60, 35, 0):
            yield "Connectors:\n" + "\n".join(f"- {_summary(section, hint_chars)}" for section in sections)
    for count in range(min(len(sections), _MOST_NAMED), -1, -1):
        names = [section.namespace for section in sections[:count]]
        more = [f"and {len(sections) - count} more (see codemode.discover_tools)"] if count < len(sections) else []
        yield f"Connectors: {', '.join(names + more)}"


def _summary(section: Section, hint_chars: int) -> str:
    link = section.link
    if section.inventory is None:
        if link.error is None:  # Still starting. Clients keep this text, so it says nothing that will soon be false.
            return section.namespace
        why = f": {_one_line(link.error.message, hint_chars)}" if hint_chars else ""
        return f"{section.namespace} (unavailable){why}"
    about = link.config.description or section.inventory.overview.instructions
    hint = f": {_one_line(about, hint_chars)}" if about and hint_chars else ""
    return f"{section.namespace} ({counted(section.tool_count, 'tool')}{', unavailable' if link.error else ''}){hint}"


def _one_line(text: str, chars: int) -> str:
    return shorten(printable(" ".join(text[: 4 * chars].split())), chars)


def pause_message(session: Session, run_id: str, pending: Sequence[Json], plan: Json | None) -> str:
    source = store_source(session)
    approve, deny = (spelled(source, verb, id_to_decide(run_id, plan)) for verb in ("approve", "deny"))
    later = len(plan["steps"]) - len(pending) if plan else 0
    more = f", and {later:,} more in its plan" if later else ""
    if url := session.hub.console_url or running_console(session):
        where = f"in the console at {url}/approvals"
    else:
        where = f"at {loopback_url(DEFAULT_PORT)}/approvals (`{spelled(source, 'console')}` starts it and logs them in)"
    return (
        f"Waiting for approval, not yet run: {counted(len(pending), 'call')}{more}. "
        "Tell the person what would happen, and "
        f"ask them to decide {where} or with `{approve}` or `{deny}`. Do not decide "
        f'for them. Then go on with {{"resume": "{run_id}"}}; earlier calls are not repeated.'
    )
