"""What an install will fetch and run, as the labelled rows that a person agrees to."""

import shlex

from toolcrib.index.plan import Plan
from toolcrib.listing import Json

_HOW = {
    "npm": "from npm, running no install script",
    "pypi": "from PyPI, as wheels only",
    "git": "from git, running no build or install script",
    "remote": "a remote server: nothing is installed",
}


def plan_rows(plan: Plan) -> list[tuple[str, str]]:
    preview = plan.preview()
    entry, starts = plan.entry, preview["starts"]
    rows = [("Package", f"{entry.release}, {_HOW[entry.kind]}")]
    if entry.kind == "remote":
        rows.append(("Connects", starts["url"]))
        rows += [("Header", f"{name}: {value}") for name, value in starts.get("headers", {}).items()]
    else:
        if entry.kind == "git":
            rows.append(("Commit", entry.install_source))
        else:
            rows += [("Integrity", pin) for pin in preview["pins"] or ["not pinned: the registry is trusted for it"]]
        rows += [("Folder", preview["folder"]), ("Runs", " ".join([starts["command"], *_quoted(starts)]))]
        rows += [("Env", f"{name}={value}") for name, value in starts.get("env", {}).items()]
    rows += [("Setting", _setting_row(setting)) for setting in preview["settings"]]
    return rows + [("Note", text) for text in preview["limitations"]]


def _quoted(starts: Json) -> list[str]:
    return [shlex.quote(word) for word in starts.get("args", ())]


def _setting_row(setting: Json) -> str:
    name, value = setting["name"], setting["value"]
    if value is None:
        state = "needed" if setting["required"] else "optional, not set"
    elif setting["secret"]:
        state = "kept in a private file" if value == f"<{name}>" else f"read from {value} at each start"
    else:
        state = value
    return f"{name}: {state}" + (f" ({setting['description']})" if setting["description"] else "")
