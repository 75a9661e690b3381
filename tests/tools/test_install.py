"""Installs the package as a user would, outside the checkout.

Needs git, bash, a C compiler, a package index, and the oldest and newest supported Python. Each is found
through a variable such as PYTHON_3_14, or else on PATH as python3.14.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import cramjam
import pytest

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "fixtures/tutorial/snapshot.tar.gz"
OLDEST, NEWEST = "3.11", "3.14"
NO_COMPILER = {"CC": "/absent/cc"}


def call(*command, cwd, **variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "SEGMENTS_PORTABLE")}
    process = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert process.returncode == 0, f"{command}\n{process.stdout}{process.stderr}"
    return process.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree, so that uncommitted work is tested and nothing built is."""
    path = tmp_path_factory.mktemp("clone")
    for name in call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, path / name)
    call("git", "init", cwd=path)
    call("git", "add", ".", cwd=path)
    call("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=path)
    return path


@pytest.fixture(scope="module")
def sources(clone, tmp_path_factory):
    """`build` makes the wheel from the sdist."""
    dist = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", dist, clone, cwd=dist)
    return {
        "wheel": next(dist.glob("*.whl")),
        "sdist": next(dist.glob("*.tar.gz")),
        "git": f"git+{clone.as_uri()}",
    }


@pytest.fixture(scope="module", params=[OLDEST, NEWEST])
def venv(request, tmp_path_factory):
    variable = f"PYTHON_{request.param.replace('.', '_')}"
    python = os.environ.get(variable) or shutil.which(f"python{request.param}")
    assert python, f"Python {request.param} is needed: put it on PATH, or name it in {variable}"
    path = tmp_path_factory.mktemp("venv")
    assert call(python, "--version", cwd=path).startswith(f"Python {request.param}.")
    call(python, "-m", "venv", path, cwd=path)
    return path


def install(venv, source, **variables):
    """The dependencies stay from one install to the next. A wheel that pip built must not."""
    call(venv / "bin/pip", "uninstall", "-y", "kafka-segments", cwd=venv)
    call(venv / "bin/pip", "install", "--no-cache-dir", "--no-compile", source, cwd=venv, **variables)


@pytest.mark.parametrize(
    ("source", "has_compiler", "reader"),
    [
        ("wheel", False, "native"),
        ("sdist", True, "native"),
        ("sdist", False, "portable"),
        ("git", True, "native"),
        ("git", False, "portable"),
    ],
)
def test_it_predicts(venv, sources, source, has_compiler, reader):
    install(venv, sources[source], **({} if has_compiler else NO_COMPILER))
    assert f"({reader} reader" in call(venv / "bin/segments", "--version", cwd=venv)
    answer = json.loads(call(venv / "bin/segments", "predict", TUTORIAL, "--format=json", "--deep", cwd=venv))
    assert [d["base_offset"] for d in answer["deletions"] if d["topic"] == "events"] == [0, 5, 10]


def test_the_rest_of_an_installed_wheel(venv, sources):
    install(venv, sources["wheel"])
    for command in ([venv / "bin/kafka-segments"], [venv / "bin/python", "-m", "logparse"]):
        assert "events" in call(*command, "predict", TUTORIAL, cwd=venv)
    assert "<style>" in call(venv / "bin/segments", "report", TUTORIAL, "-o", "-", cwd=venv)
    # Each Python has its own zstd module.
    (venv / "t.zst").write_bytes(cramjam.zstd.compress(gzip.decompress(TUTORIAL.read_bytes())))
    assert "events" in call(venv / "bin/segments", "ls", "t.zst", cwd=venv)
    # What cibuildwheel will ask of each wheel.
    commands = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["cibuildwheel"]["test-command"]
    script = " && ".join(commands).format(project=ROOT)
    assert "events" in call("sh", "-c", script, cwd=venv, PATH=f"{venv / 'bin'}:{os.environ['PATH']}")


def install_lines():
    """In the order of the manual, whose line for a host without a network needs the line before it."""
    text = "".join(page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
    lines = re.findall(r"(?m)(?:^|`)((?:pip install|pip wheel|pipx|uvx) [^`#\n]+)", text)
    return list(dict.fromkeys(line.strip() for line in lines))


def test_every_install_line_of_the_manual_works_as_written(clone, tmp_path):
    call(sys.executable, "-m", "venv", tmp_path / "venv", cwd=tmp_path)
    shutil.copytree(clone, tmp_path / "clone")
    variables = NO_COMPILER | {
        "PATH": f"{tmp_path}/venv/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PIPX_HOME": f"{tmp_path}/pipx",
        "PIPX_BIN_DIR": f"{tmp_path}/bin",
        "PIP_COMPILE": "false",
        "UV_CACHE_DIR": f"{tmp_path}/uv",
        "URL": clone.as_uri(),
    }
    assert {line.split()[0] for line in install_lines()} == {"pip", "pipx", "uvx"}
    for line in install_lines():
        call(tmp_path / "venv/bin/pip", "uninstall", "-y", "kafka-segments", cwd=tmp_path)
        output = call("bash", "-c", line, cwd=tmp_path / "clone", **variables)
        if line.startswith("uvx"):
            assert "Next deletion" in output
        elif " install " in line:
            program = tmp_path / ("bin/segments" if line.startswith("pipx") else "venv/bin/segments")
            assert "Next deletion" in call(program, "predict", TUTORIAL, cwd=tmp_path), line


def test_every_file_of_the_package_ships(clone, sources):
    expected = set(call("git", "ls-files", "logparse", cwd=clone).split())
    assert {"logparse/py.typed", "logparse/loops/primitives.pxd", "logparse/loops/text.pxd"} < expected
    with tarfile.open(sources["sdist"]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert expected <= names
    assert not [name for name in names if name.endswith((".c", ".h", ".so"))]
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    loops = [
        name
        for name in expected
        if name.endswith(".py") and "\nimport cython\n" in (clone / name).read_text()
    ]
    assert "logparse/loops/frames.py" in loops
    assert shipped == expected | {name.replace(".py", ".abi3.so") for name in loops}
    assert "-cp311-abi3-" in sources["wheel"].name


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("segments p", "predict plan"),
        ("segments predict --broker", "--broker-config --broker-log"),
        ("segments dump --format jsonl --max-d", "--max-depth"),
        ("segments ls --format c", "csv"),
        ("segments predict /v", "files"),
        ("segments predict --broker-config s", "files"),
        ("segments predict --topic-config s", "files"),
        ("segments predict --broker-log s", "files"),
        ("segments groups --offsets s", "files"),
        ("segments report -o s", "files"),
    ],
)
def test_completion_in_bash(tmp_path, line, expected):
    """`compopt` hands file names over to bash, and works only on a terminal."""
    script = f"""
        eval "$(_SEGMENTS_COMPLETE=bash_source segments)"
        compopt() {{ echo files; }}
        COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}
        _segments_completion segments; echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    assert call("bash", "-c", script, cwd=tmp_path, PATH=path).strip() == expected
