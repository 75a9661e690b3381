"""The `segments` command. Each subcommand is a module, imported only when it is asked for."""

import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from logparse import __version__
from logparse.buckets.credentials import without_credentials_of
from logparse.errors import Interrupted, SegmentsError
from logparse.output import outlets

COMMANDS_BY_JOB = {
    "Start here": ("summary",),
    "Disk space and retention": ("predict", "explain", "top", "plan", "compaction", "watch"),
    "Lost or damaged data": ("groups", "replicas", "history", "verify"),
    "What the files hold": ("ls", "dump"),
    "Getting data back": ("export", "restore", "repair"),
    "Sharing and monitoring": ("capture", "report", "metrics"),
}
COMMANDS = tuple(name for names in COMMANDS_BY_JOB.values() for name in names)
"""Those that read a PATH."""
_LISTED = COMMANDS_BY_JOB | {"Used by the commands that these print": ("confirm",)}
DEFAULT_COMMAND = "summary"
"""What `segments PATH` runs."""

_ARGUMENTS = "logparse.arguments"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, "confirm", "help"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"logparse.cli.{cmd_name}").command
        return command

    def main(self, *args: Any, **options: Any) -> Any:
        if sys.stdout is not sys.__stdout__ or sys.stderr is not sys.__stderr__:
            return super().main(*args, **options)  # the caller has streams of its own
        outlets.install()
        atexit.register(gc.freeze)  # or Python would search all its modules for cycles, only to exit
        try:
            try:
                return super().main(*args, **options)
            finally:
                outlets.flush()
        except SegmentsError as error:  # --help, --version or the last flush could not write
            _say(error)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(130)
        except SystemExit as ending:
            if outlets.STDERR.has_failed and not ending.code:
                sys.exit(2)  # a warning was lost, so the status must not say that all is well
            raise

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, names in _LISTED.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(job):
                formatter.write_dl([(f"{c.name:<{width}}", c.get_short_help_str(100)) for c in commands])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Arguments that begin with no command are those of the default command."""
        ctx.meta[_ARGUMENTS] = tuple(args)
        own_options = [name for option in self.get_params(ctx) for name in option.opts]
        if args and args[0] not in (*self.list_commands(ctx), *own_options):
            if not ctx.resilient_parsing and not os.path.lexists(args[0]):
                from logparse.cli.mistakes import refuse_misplaced_command

                refuse_misplaced_command(ctx, args, self.get_command(ctx, DEFAULT_COMMAND))
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where a command's exceptions become messages and exit statuses."""
        thresholds = gc.get_threshold()
        # The model is many small objects, and looking for cycles among them is slow. The generated parsers
        # do make cycles, but segment/ breaks those itself.
        gc.set_threshold(200_000, 50, 100)
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            from logparse.cli.mistakes import answer_bootstrap_server

            answer_bootstrap_server(ctx, ctx.meta[_ARGUMENTS])
            message = without_credentials_of(ctx.meta[_ARGUMENTS], error.format_message())
            if message != error.format_message():
                raise click.UsageError(message, error.ctx) from None
            raise
        except KeyboardInterrupt:
            ctx.exit(130)
        except Interrupted as stopped:
            _say(stopped)
            ctx.exit(stopped.exit_status)
        except (SegmentsError, OSError, MemoryError) as error:
            _say(error, ctx.meta[_ARGUMENTS])
            ctx.exit(2)
        finally:
            gc.set_threshold(*thresholds)


def _say(error: BaseException, arguments: Sequence[str] = ()) -> None:
    from logparse.output.screen import escape

    message = without_credentials_of(arguments, str(error)) or "out of memory"
    click.echo(f"segments: {escape(message)}", err=True)


def _print_version(ctx: click.Context, _param: click.Parameter, is_asked: bool) -> None:
    if is_asked and not ctx.resilient_parsing:
        from logparse import loops

        click.echo(f"segments {__version__} ({loops.describe()})")
        ctx.exit()


@click.group(
    "segments",
    cls=_Commands,
    subcommand_metavar="[COMMAND] [PATH]...",
    epilog="Run `segments help COMMAND` for a command's options and examples.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and the reader in use.",
)
def main() -> None:
    """Read a Kafka broker's log directory, live or copied, without the broker.

    Every command takes one or more paths. A path can be a log dir, a folder that contains log dirs,
    a partition, a file, a tar or zip archive of any of these, or a capture, on a disk or at an s3://, gs://
    or az:// URL. Nothing there is ever written or locked.
    The path - reads an archive or a capture from standard input. Without a path, it reads
    /tmp/kafka-logs, or else finds the broker that runs on this machine.
    Without a command, `segments PATH` runs `segments summary PATH`.

    The exit status is 0 if the question was answered. It is 1 if damage was found or a --fail-on
    condition is met. It is 2 if the command line is wrong, or if nothing at PATH can be read.
    It is 3 if an assumed setting or an unreadable file leaves a --fail-on condition open.
    """
