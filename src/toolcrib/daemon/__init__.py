"""One process for all of a user's windows and commands.

`client`, `front` and what they import are the thin side, which uses only the standard library. `server` is the
daemon. It runs the same commands as the command line, each in an `Invocation` that stands for its caller's process.
"""
