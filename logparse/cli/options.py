"""The options that all commands share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from logparse.broker.request import Request
from logparse.cli.invocation import Invocation
from logparse.errors import InputError
from logparse.limits import DEFAULT_LIMITS, Limits
from logparse.sources.host import Host
from logparse.units import parse_duration, parse_size, parse_zone, using_zone

ROW_FORMATS = ("table", "json", "jsonl", "csv")


class Quantity(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    def __init__(self, name: str, parse: Callable[[str], int]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            number = value if isinstance(value, int) else self._parse(value)
        except InputError as error:
            self.fail(str(error), param, ctx)
        if not 0 < number < 2**63:
            self.fail(f"{value!r} must be more than 0 and less than 2^63", param, ctx)
        return number


SIZE, DURATION = Quantity("size", parse_size), Quantity("duration", parse_duration)

OFFSET = click.IntRange(0, 2**63 - 2)

offsets_option = click.option(
    "--offsets",
    "offsets_files",
    metavar="FILE",
    multiple=True,
    help="Also read committed offsets from this saved output of kafka-consumer-groups --describe.",
)
disk_size_option = click.option(
    "--disk-size",
    type=SIZE,
    help="The size of each log dir's volume. Give it for a copy. By default the file system's size is used.",
)


class _SharedOption(click.Option):
    """An option that --help lists after the command's own."""


class _Shared(NamedTuple):
    flag: str
    name: str
    metavar: str | None
    """None for a switch."""
    help: str
    type: Any = str
    repeats: bool = False
    short_flags: tuple[str, ...] = ()

    def option(self) -> click.Option:
        if not self.metavar:
            return _SharedOption([*self.short_flags, self.flag, self.name], is_flag=True, help=self.help)
        return _SharedOption(
            [self.flag, self.name],
            type=self.type,
            metavar=self.metavar,
            multiple=self.repeats,
            help=self.help,
        )


def _limit(name: str, what: str) -> _Shared:
    text = f"The maximum number of {what}. Default: {getattr(DEFAULT_LIMITS, name):,}."
    return _Shared(f"--{name.replace('_', '-')}", name, "N", text, click.IntRange(1, 2**62))


_NOW = (
    "Answer as if it were this time: epoch milliseconds, ISO 8601, +2h, or capture."
    " capture is the time of the newest file, and is the default for an archive."
)
_SHARED = (
    _Shared("--topic", "topics", "GLOB", "Show only these topics. You can repeat this option.", repeats=True),
    _Shared(
        "--partition",
        "partitions",
        "N",
        "Show only this partition. You can repeat this option.",
        int,
        repeats=True,
    ),
    _Shared("--all", "show_all", None, "Show every row and all detail, even if they do not fit the screen."),
    _Shared(
        "--quiet",
        "is_quiet",
        None,
        "Print no warnings and no progress. Errors are still printed.",
        short_flags=("-q",),
    ),
    _Shared("--now", "now", "TIME", _NOW),
    _Shared(
        "--tz",
        "zone",
        "ZONE",
        "Show times in this zone, and read a TIME without an offset in it:"
        " a name such as Europe/Berlin, or local. Default: UTC.",
    ),
    _Shared(
        "--broker-config",
        "broker_configs",
        "FILE",
        "Read the broker's settings from server.properties, or from a file of environment variables.",
        repeats=True,
    ),
    _Shared(
        "--topic-config",
        "topic_configs",
        "FILE",
        "Read topic settings from the saved output of kafka-configs --describe.",
        repeats=True,
    ),
    _Shared(
        "--broker-log",
        "broker_logs",
        "FILE",
        "Read what the broker did from its own log, such as server.log. You can repeat this option.",
        repeats=True,
    ),
    _Shared(
        "--set",
        "overrides",
        "[TOPIC:]KEY=VALUE",
        "Answer as if this setting were in force. Values such as 7d and 100GiB are accepted.",
        repeats=True,
    ),
    _Shared(
        "--kafka-version",
        "kafka_version",
        "X.Y",
        "Use this Kafka version's rules. Give it if the log dir does not show the version.",
    ),
    _Shared(
        "--private-key",
        "private_keys",
        "FILE",
        "Decrypt the segments of Aiven's tiered storage with this RSA key. You can repeat this option.",
        repeats=True,
    ),
    _Shared("--deep", "deep", None, "Read every batch and check its CRC."),
    _Shared(
        "--jobs",
        "jobs",
        "N",
        "Read with this many threads. Default: the number of CPUs, up to 8.",
        click.IntRange(1, 256),
    ),
    _Shared(
        "--max-batch-bytes", "max_batch_bytes", "SIZE", "The maximum size of a batch. Default: 128MiB.", SIZE
    ),
    _limit("max_batch_records", "records in a batch"),
    _limit("max_batch_headers", "headers in a batch"),
    _limit("max_text_record_bytes", "bytes in a record that is exported as JSON Lines"),
    _limit("max_archive_members", "files in an archive"),
    _limit("max_depth", "folder levels below PATH"),
)


def _shared_options(has_offsets: bool) -> list[click.Parameter]:
    paths = click.Argument(["paths"], nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
    # One set of options should do for every command, also for those that have no use for this one.
    ignored = click.Option(["--offsets"], hidden=True, expose_value=False, multiple=True)
    return [paths, *(shared.option() for shared in _SHARED), *([] if has_offsets else [ignored])]


_HEADINGS = _OWN, _COMMON, _LIMITS = ("Options", "Options of every command", "Limits")


def _heading(param: click.Parameter) -> str:
    if not isinstance(param, _SharedOption):
        return _OWN
    return _LIMITS if param.opts[0].startswith("--max-") else _COMMON


def _chosen_format(options: dict[str, Any]) -> str:
    chosen: str = options.pop("output_format", "")
    if not options.pop("is_json", False):
        return chosen
    source = click.get_current_context().get_parameter_source("output_format")
    if chosen != "json" and source is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError(f"give --json or --format {chosen}, not both")
    return "json"


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title in _HEADINGS:
            params = (p for p in self.get_params(ctx) if _heading(p) == title)
            with formatter.section(title):
                formatter.write_dl(
                    [
                        record
                        for p in params
                        if isinstance(p, click.Option) and (record := p.get_help_record(ctx))
                    ]
                )


def inspecting(
    name: str, formats: Sequence[str] = ROW_FORMATS
) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command of a function that takes an `Invocation`, then its own options."""

    def decorate(function: Callable[..., None]) -> click.Command:
        command = click.command(name, cls=_Command)(function)

        def run(**options: Any) -> None:
            limits = Limits(**{field: value for field in Limits._fields if (value := options.pop(field))})
            host = click.get_current_context().ensure_object(Host)
            request = Request(
                limits=limits,
                host=host,
                **{field: options.pop(field) for field in Request._fields if field in options},
            )
            invocation = Invocation(
                request, _chosen_format(options), options.pop("show_all"), is_quiet=options.pop("is_quiet")
            )
            with using_zone(parse_zone(options.pop("zone") or "UTC")):
                function(invocation, **options)

        command.callback = run
        if formats:
            choice = click.Choice(formats)
            command.params.append(
                click.Option(
                    ["--format", "output_format"], type=choice, default=formats[0], show_default=True
                )
            )
        if "json" in formats:
            command.params.append(
                click.Option(["--json", "is_json"], is_flag=True, help="The same as --format json.")
            )
        command.params += _shared_options(any(param.name == "offsets_files" for param in command.params))
        for param in command.params:
            if param.opts == ["--output"]:
                param.opts.insert(0, "-o")
            if param.metavar == "FILE":
                param.type = click.Path(readable=False)  # so that the shell completes file names
        return command

    return decorate
