"""Answers to command lines that come from a slip, or from the habits of Kafka's own tools."""

import os
import re
from collections.abc import Sequence

import click

_NO_CONNECTION = """\
segments: This tool does not connect to a broker, except to `restore` records.
It reads the broker's files. Run it on the broker's host, or on a copy of the log dirs:

  segments /var/lib/kafka
  segments --broker-config /etc/kafka/server.properties
  segments broker-1.tar.gz

To find the log dirs, see log.dirs in server.properties, or run kafka-log-dirs --describe."""


def answer_bootstrap_server(ctx: click.Context, args: Sequence[str]) -> None:
    """Only `restore` has this option. Others of Kafka's tools come with it, so it is answered first."""
    if "restore" not in args and any(arg.partition("=")[0] == "--bootstrap-server" for arg in args):
        click.echo(_NO_CONNECTION, err=True)
        ctx.exit(2)


def _command_names(ctx: click.Context) -> list[str]:
    assert isinstance(ctx.command, click.Group)
    return ctx.command.list_commands(ctx)


def suggest_command(ctx: click.Context, word: str) -> str:
    import difflib

    names = _command_names(ctx)
    alike = [name for name in names if name.startswith(word.lower())]
    alike = alike or difflib.get_close_matches(word.lower(), names, n=1)
    if not alike:
        return "Run `segments help` to see the commands."
    return f"Did you mean {' or '.join(f'`segments {name}`' for name in alike)}?"


def refuse_misplaced_command(ctx: click.Context, args: Sequence[str], default: click.Command | None) -> None:
    """For arguments that begin with neither a command nor an existing path."""
    if re.fullmatch(r"\w[\w-]*", args[0]):
        answer_bootstrap_server(ctx, args)
        ctx.fail(f"There is no command or path {args[0]!r}. {suggest_command(ctx, args[0])}")
    names = _command_names(ctx)
    if default and args[0].startswith("-") and any(arg in names for arg in args):
        # Only the parser can tell a command from the value of an option, as in `--topic history`.
        paths = default.make_context(None, list(args), ctx, resilient_parsing=True).params.get("paths")
        if paths and paths[0] in names and not os.path.lexists(paths[0]):
            answer_bootstrap_server(ctx, args)
            ctx.fail(f"The command comes before its options. Write `segments {paths[0]} {args[0]} ...`.")
