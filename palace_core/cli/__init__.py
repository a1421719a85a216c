"""The `palace` command. Each subcommand parses, calls `Palace`, and prints."""

from palace_core.cli.app import main

__all__ = ["main"]
