"""The `toolcrib` command. What the daemon can run goes there before anything is imported for it."""

import os
import sys

__all__ = ["main"]

# These take their folder, variables and terminal from `cli.process`, and read no file but through it.
_IN_DAEMON = (
    *("approvals", "approve", "deny", "allow", "accept", "log", "undo", "settle"),
    *("call", "run", "resume", "search", "describe", "tools", "console"),
)


def main() -> None:
    if (status := _in_daemon(sys.argv[1:])) is not None:
        sys.exit(status)
    from toolcrib.cli import app

    app.main()


def _in_daemon(arguments: list[str]) -> int | None:
    """The exit status, if the daemon ran the command."""
    name, *own = (arguments[: arguments.index("--")] if "--" in arguments else arguments) or [""]
    if {"-h", "--help", "--http"}.intersection(own):
        return None
    if name == "serve" and "--shared" in own:
        return _serve_shared(arguments, own)
    if name not in _IN_DAEMON or os.name != "posix" or _names_own_descriptor(arguments):
        return None
    from toolcrib.daemon import client

    return client.run(arguments)


def _serve_shared(arguments: list[str], own: list[str]) -> int | None:
    if os.name != "posix":
        reason = "the daemon needs Unix sockets"
    elif _names_own_descriptor(own):
        reason = "its config is not a file that another process can read"
    else:
        from toolcrib.daemon import front, place

        try:
            return front.serve(arguments)
        except place.Unavailable as error:
            reason = str(error)
    from toolcrib.cli.output import tell

    tell(f"Warning: This window is served in its own process, not by the daemon, as {reason}.")
    return None


def _names_own_descriptor(words: list[str]) -> bool:
    """Standard input, or what a shell makes of `<(command)`."""
    values = (word.partition("=")[2] if word.startswith("--") else word for word in words)
    return any(value == "-" or value.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/")) for value in values)
