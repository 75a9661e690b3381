"""Kafka's jars, resolved by Maven into a cache outside the repository, and Java sources built against them.

`python -m tests.broker.jars` fills the cache for every version that the tests use.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

KAFKA_4 = "4.4.0"
KAFKA_4_3 = "4.3.1"
KAFKA_3 = "3.9.1"
KAFKA_3_6 = "3.6.1"
KAFKA_2 = "2.8.2"
VERSIONS = (KAFKA_4, KAFKA_4_3, KAFKA_3, KAFKA_3_6, KAFKA_2)
AIVEN = "1.0.0"

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kafka-segments"

# Short-lived JVMs on a small machine: start fast, stay small, leave nothing in /tmp.
QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto")

# slf4j-simple is the one backend for all versions, so one parser reads every broker's log.
_OTHER_BACKENDS = "slf4j-log4j12,slf4j-reload4j,log4j-slf4j-impl,logback-classic,logback-core"
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"


def release_of(version) -> tuple[int, int]:
    major, minor, _ = version.split(".")
    return int(major), int(minor)


def require(program) -> str:
    """The path of a program on PATH. A missing one is a failure, never a reason to skip."""
    found = shutil.which(program)
    if found is None:
        raise RuntimeError(f"the broker tests need `{program}` on PATH")
    return found


@functools.cache
def classpath(version) -> str:
    """The class path of a Kafka release: server, tools, ZooKeeper where it applies, and slf4j-simple."""
    return _resolve(f"kafka-{version}", _pom(version))


def streams_classpath(version) -> str:
    """That of `classpath`, and Kafka Streams."""
    streams = _resolve(f"streams-{version}", _pom_of([("org.apache.kafka", "kafka-streams", version)]))
    return f"{classpath(version)}{os.pathsep}{streams}"


def _resolve(name, pom):
    home = CACHE / f"{name}-{_digest(pom.encode())}"
    with _building(home) as scratch:
        if scratch:
            (scratch / "pom.xml").write_text(pom)
            options = [f"-DoutputDirectory={scratch / 'lib'}", f"-DexcludeArtifactIds={_OTHER_BACKENDS}"]
            _run([require("mvn"), "-B", "-q", "-f", scratch / "pom.xml", _COPY_DEPENDENCIES, *options])
    return os.pathsep.join(str(jar) for jar in sorted((home / "lib").glob("*.jar")))


def storage_test_jar(version) -> Path:
    """The tests of Kafka's storage module, which hold a remote storage manager that works on a folder."""
    home = CACHE / f"storage-test-{version}"
    with _building(home) as scratch:
        if scratch:
            classifier = "test-fixtures" if release_of(version) >= (4, 4) else "test"
            artifact = f"org.apache.kafka:kafka-storage:{version}:jar:{classifier}"
            _run(
                [require("mvn"), "-B", "-q", _COPY, f"-Dartifact={artifact}", f"-DoutputDirectory={scratch}"]
            )
    (jar,) = home.glob("*.jar")
    return jar


def aiven_plugin() -> Path:
    """A folder with Aiven's remote storage manager, and its backend that writes to a folder."""
    parts = "core", "storage-filesystem"
    pom = _pom_of(("io.aiven", f"tiered-storage-for-apache-kafka-{part}", AIVEN) for part in parts)
    home = CACHE / f"aiven-{AIVEN}"
    with _building(home) as scratch:
        if scratch:
            (scratch / "pom.xml").write_text(pom)
            output = f"-DoutputDirectory={scratch / 'lib'}"
            _run([require("mvn"), "-B", "-q", "-f", scratch / "pom.xml", _COPY_DEPENDENCIES, output])
    return home / "lib"


def compile_java(version, *sources, against=classpath) -> str:
    """Compile Java files against a release, once for each content. Returns the class path that runs them."""
    jars = against(version)
    digest = _digest(jars.encode(), *(Path(source).read_bytes() for source in sources))
    classes = CACHE / f"classes-{version}-{digest}"
    with _building(classes) as scratch:
        if scratch:
            _run([require("javac"), "-proc:none", "-nowarn", "-cp", jars, "-d", scratch, *sources])
    return f"{classes}{os.pathsep}{jars}"


def java_command(class_path, main_class, *args, heap="256m", log_level="warn", properties=None) -> list[str]:
    """The command line of a small JVM that logs to stderr."""
    settings = {"org.slf4j.simpleLogger.defaultLogLevel": log_level, **(properties or {})}
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    jvm = [require("java"), f"-Xmx{heap}", *QUICK_JVM, *defines]
    return [*jvm, "-cp", class_path, main_class, *map(str, args)]


def _pom(version):
    artifacts = [
        ("org.apache.kafka", "kafka_2.13", version),
        ("org.apache.kafka", "kafka-tools", version),
        ("org.slf4j", "slf4j-api", "1.7.36"),
        ("org.slf4j", "slf4j-simple", "1.7.36"),
    ]
    return _pom_of(artifacts)


def _pom_of(artifacts):
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>"
        f"<version>{release}</version></dependency>"
        for group, name, release in artifacts
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>test</groupId><artifactId>kafka-jars</artifactId><version>0</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )


def _digest(*contents):
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:12]


@contextlib.contextmanager
def _building(target):
    """Yield a scratch directory that becomes `target` on success, or None when `target` is already built."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{target}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if target.exists():
            yield None
            return
        scratch = Path(f"{target}.part")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        yield scratch
        scratch.rename(target)


def _run(command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    for release in VERSIONS:
        print(f"Kafka {release}: {len(classpath(release).split(os.pathsep))} jars")
    print(storage_test_jar(KAFKA_4).name)
