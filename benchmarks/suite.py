"""Every benchmark and its targets."""

from dataclasses import dataclass, replace

from benchmarks.commands import (
    Command,
    crc_pass,
    du,
    dump_log,
    export,
    one_pass,
    plain_avro_export,
    segments,
    watch,
)
from benchmarks.compressed import CODECS, RARE_KEY, RARE_TEXT
from benchmarks.datasets import GIB
from benchmarks.targets import (
    FasterBy,
    MemoryUnder,
    OpensNoClosedLog,
    SecondsAtMost,
    ShareOfCoreAtMost,
    SharesWithin,
    Target,
    TimeAtMost,
)


@dataclass(frozen=True)
class Benchmark:
    name: str
    data: str
    subject: Command
    targets: list[Target]


LARGE, SMALL = "large-batches", "small-batches"
LARGE_TEXT, SMALL_TEXT = "1 GiB of 16 KiB batches", "1 GiB of 100-byte batches"
MANY_TEXT = "100,000 segments in 4,000 partitions"
ARCHIVE_TEXT = "a 1.5 GiB `.tar.gz`, address space capped at 1 GiB"

LITTLE_MEMORY = MemoryUnder(200)
#: For ten times the input. The margin is for noise and for caches that the larger input outgrows.
LINEAR = 12

DEEP_LARGE, DEEP_SMALL = segments("ls --deep", LARGE), segments("ls --deep", SMALL)
CRC_LARGE, CRC_SMALL = crc_pass(LARGE), crc_pass(SMALL)
PREDICT_MANY = segments("predict", "100k-segments")
DUMP_LOG_START = dump_log("", "few-partitions", files=f"topic-0000-0/{0:020}.log")


def _on_compressed_records(codec: str) -> list[Benchmark]:
    dataset = f"orders-{codec}"
    yardstick, jsonl = one_pass(codec, dataset), segments("dump --format jsonl", dataset)
    search = TimeAtMost(1 if codec == "gzip" else 1.25, yardstick)
    jvm = FasterBy(3, dump_log("--print-data-log", dataset))
    work: dict[str, tuple[str, list[Target]]] = {
        "key": (f"dump --key {RARE_KEY}", [search]),
        "grep": (f"dump --grep {RARE_TEXT}", [search]),
        "jsonl": ("dump --format jsonl", [TimeAtMost(1 if codec == "gzip" else 2, yardstick)]),
        "csv": ("dump --format csv", [TimeAtMost(2, jsonl)]),
        "kafka": ("dump --format kafka --print-data-log", [TimeAtMost(2, jsonl), jvm]),
        "verify": ("verify --records", [TimeAtMost(1.5, segments(f"dump --key {RARE_KEY}", dataset))]),
    }
    data = f"a million records in {codec}"
    return [
        Benchmark(f"records-{codec}-{name}", data, segments(arguments, dataset), [*targets, LITTLE_MEMORY])
        for name, (arguments, targets) in work.items()
    ]


def _on_many_segments(mode: str, dataset: str) -> list[Benchmark]:
    data = f"{MANY_TEXT}, {mode}"
    on_terminal: list[Target] = [TimeAtMost(1.5, du(dataset)), OpensNoClosedLog(), MemoryUnder(60)]
    with_every_row: list[Target] = [TimeAtMost(3, du(dataset)), MemoryUnder(100)]
    piped = {
        form: segments(f"predict --format {form}", dataset) for form in ("table", "json", "jsonl", "csv")
    }
    return [
        Benchmark(f"predict-{mode}-terminal", data, segments("predict", dataset), on_terminal),
        *(Benchmark(f"predict-{mode}-{form}", data, each, with_every_row) for form, each in piped.items()),
    ]


def _on_damage(name: str, data: str, dataset: str, factor: float, healthy: str) -> Benchmark:
    subject = replace(segments("verify", dataset), exit_status=1)
    targets: list[Target] = [TimeAtMost(factor, segments("verify", healthy)), LITTLE_MEMORY]
    return Benchmark(f"damage-{name}", f"256 MiB of {data}", subject, targets)


def _cold_predict(name: str, data: str, dataset: str) -> Benchmark:
    """The portable reader has one read in flight at a time."""
    ours, portable = (
        replace(segments("predict", dataset, portable=choice), is_cold=True) for choice in (False, True)
    )
    return Benchmark(name, f"{data}, on a cold cache", ours, [FasterBy(2, portable)])


#: Each can be given in place of a name.
GROUPS = {
    "directories": [
        "predict-*",
        "summary",
        "replicas",
        "deep-*",
        "damage-*",
        "verify-many",
        "watch-idle",
        "compaction",
        "metadata",
    ],
    "million": ["scale-segments", "scale-cold"],
}

SUITE = [
    *(benchmark for codec in CODECS for benchmark in _on_compressed_records(codec)),
    Benchmark(
        "deep-large",
        LARGE_TEXT,
        DEEP_LARGE,
        [TimeAtMost(1.5, CRC_LARGE), FasterBy(3, dump_log("", LARGE)), LITTLE_MEMORY],
    ),
    Benchmark(
        "deep-small",
        SMALL_TEXT,
        DEEP_SMALL,
        [TimeAtMost(2, CRC_SMALL), FasterBy(80, dump_log("", SMALL)), LITTLE_MEMORY],
    ),
    *_on_many_segments("kraft", "100k-segments"),
    *_on_many_segments("zookeeper", "100k-segments-zookeeper"),
    Benchmark(
        "export-parquet",
        "a million JSON records, zstd",
        export("orders-zstd"),
        [TimeAtMost(4, one_pass("zstd", "orders-zstd")), MemoryUnder(600)],
    ),
    Benchmark(
        "export-avro",
        "a million Avro records, zstd",
        export("orders-avro"),
        [FasterBy(2, plain_avro_export("orders-avro")), MemoryUnder(600)],
    ),
    Benchmark(
        "export-scaling",
        "ten million JSON records, zstd",
        export("10m-orders-zstd"),
        [
            TimeAtMost(LINEAR, export("orders-zstd")),
            MemoryUnder(600),
        ],
    ),
    Benchmark(
        "capture-many",
        MANY_TEXT,
        segments("capture --quiet --output -", "100k-segments"),
        [TimeAtMost(2, PREDICT_MANY), LITTLE_MEMORY],
    ),
    Benchmark(
        "predict-few",
        "4 partitions",
        segments("predict", "few-partitions"),
        [TimeAtMost(0.5, DUMP_LOG_START), LITTLE_MEMORY],
    ),
    Benchmark(
        "dump-large",
        LARGE_TEXT,
        segments("dump --format jsonl", LARGE),
        [TimeAtMost(9, CRC_LARGE), FasterBy(3, dump_log("--print-data-log", LARGE)), LITTLE_MEMORY],
    ),
    Benchmark(
        "dump-small",
        SMALL_TEXT,
        segments("dump --format jsonl", SMALL),
        [TimeAtMost(45, CRC_SMALL), FasterBy(10, dump_log("--print-data-log", SMALL)), LITTLE_MEMORY],
    ),
    Benchmark(
        "verify-large", LARGE_TEXT, segments("verify", LARGE), [TimeAtMost(2, DEEP_LARGE), LITTLE_MEMORY]
    ),
    Benchmark(
        "verify-small", SMALL_TEXT, segments("verify", SMALL), [TimeAtMost(2, DEEP_SMALL), LITTLE_MEMORY]
    ),
    Benchmark("summary", MANY_TEXT, segments("summary", "100k-segments"), [TimeAtMost(1.5, PREDICT_MANY)]),
    Benchmark("explain", MANY_TEXT, segments("explain", "100k-segments"), [TimeAtMost(1.5, PREDICT_MANY)]),
    Benchmark(
        "replicas",
        "three brokers with 25,000 segments in 1,000 partitions each",
        segments("replicas", "three-brokers"),
        [TimeAtMost(1.5, segments("ls", "three-brokers"))],
    ),
    Benchmark(
        "groups",
        "1 GiB of commits by 1,000 groups",
        segments("groups", "commits"),
        [
            FasterBy(5, dump_log("--offsets-decoder", "commits", files="__consumer_offsets-*/*.log")),
            LITTLE_MEMORY,
        ],
    ),
    Benchmark(
        "compaction",
        "10,000,000 keys",
        segments("compaction --deep", "10m-keys"),
        [TimeAtMost(25, DEEP_LARGE), LITTLE_MEMORY],
    ),
    Benchmark(
        "metadata",
        "200 MB of metadata log",
        segments("ls", "metadata-log"),
        [TimeAtMost(10, DEEP_LARGE), LITTLE_MEMORY],
    ),
    _on_damage("noise", "random bytes", "random-bytes", 10, "healthy-large"),
    _on_damage("large", "16 KiB batches, every other one bad", "half-bad-large", 10, "healthy-large"),
    _on_damage("small", "100-byte batches, every other one bad", "half-bad-small", 50, "healthy-small"),
    Benchmark(
        "verify-many", MANY_TEXT, segments("verify", "100k-segments"), [TimeAtMost(9, du("100k-segments"))]
    ),
    Benchmark(
        "watch-idle",
        MANY_TEXT,
        watch(30, "100k-segments"),
        [ShareOfCoreAtMost(5, watch(12, "100k-segments"))],
    ),
    Benchmark(
        "top-sample",
        "10 GiB from four unlike producers",
        segments("top --json", "ten-gib-skewed"),
        [SecondsAtMost(5), SharesWithin(3, segments("top --json --deep", "ten-gib-skewed")), LITTLE_MEMORY],
    ),
    *(
        Benchmark(
            f"top-deep-{dataset}",
            data,
            segments("top --deep", dataset),
            [TimeAtMost(2, segments("dump --key absent", dataset)), LITTLE_MEMORY],
        )
        for dataset, data in (
            (LARGE, LARGE_TEXT),
            (SMALL, SMALL_TEXT),
            ("orders-lz4", "a million records in lz4"),
            ("10m-keys", "ten million keys"),
        )
    ),
    Benchmark(
        "scale-bytes",
        "10 GiB of 16 KiB batches",
        segments("ls --deep", "ten-gib"),
        [TimeAtMost(LINEAR, DEEP_LARGE), LITTLE_MEMORY],
    ),
    Benchmark(
        "scale-segments",
        "1,000,000 segments in 40,000 partitions",
        segments("predict", "1m-segments"),
        [TimeAtMost(LINEAR, PREDICT_MANY), MemoryUnder(400)],
    ),
    _cold_predict("scale-cold", "1,000,000 segments in 40,000 partitions", "1m-segments"),
    Benchmark(
        "archive-predict",
        ARCHIVE_TEXT,
        segments("predict", "archive", member="logs.tar.gz", memory_cap=GIB),
        [LITTLE_MEMORY],
    ),
    Benchmark(
        "archive-deep",
        ARCHIVE_TEXT,
        segments("ls --deep", "archive", member="logs.tar.gz", memory_cap=GIB),
        [LITTLE_MEMORY],
    ),
    *(
        Benchmark(
            f"memory-{command.split()[0]}-{dataset}-{reader}",
            f"150 MiB of 100 KB records in {dataset.replace('-', ' ')}",
            segments(command, dataset, portable=reader == "portable"),
            [LITTLE_MEMORY],
        )
        for dataset in ("format-0", "format-1", "format-2")
        for command in ("verify", "ls --deep", "dump --format jsonl", "compaction --deep", "groups")
        for reader in ("native", "portable")
    ),
]
