"""The `toolcrib` command. A command's module is imported only when it runs, so that `--help` is quick."""

from toolcrib.cli.app import main

__all__ = ["main"]
