"""The report in headless Chromium, driven through its DevTools pipe."""

import json
import os
import select
import shutil
import subprocess

import pytest

from tests.support.cli import run
from tests.support.encoder import T0, batch
from tests.support.logdir import HOUR, MINUTE, LogDir

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --remote-debugging-pipe"
)
HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"


class Browser:
    def __init__(self, process):
        self._process, self._buffer, self._count, self._session = process, b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._buffer:
            assert select.select([self._process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._buffer += chunk
        text, self._buffer = self._buffer.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        self._count += 1
        request = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._count:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, theme="light", width=1240):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def __call__(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self(f"[...document.querySelectorAll('{selector}')].map(node => node.innerText)")

    def point_at(self, selector):
        node = f"document.querySelector('{selector}')"
        self(f"{node}.scrollIntoView({{block: 'center'}}); new Promise(requestAnimationFrame)")
        box = self(f"{node}.getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, selector):
        point = self.point_at(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def tip_of(self, selector):
        self.point_at(selector)
        return self.texts("#tip:not([hidden]) div")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not on PATH"
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    # Chromium wants the pipe on descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


def write_report(path, output):
    assert run("report", path, "--now", T0, "--disk-size", "1GiB", "-o", output).exit_code == 0
    return output


@pytest.fixture
def page(logs, tmp_path):
    events = logs.partition("events", config={"retention.ms": HOUR})
    for minutes in (90, 40, 20, 0):
        events.segment(batch(10, timestamp=T0 - minutes * MINUTE), mtime=T0 - minutes * MINUTE)
    wild = logs.partition("wild")
    wild.segment(batch(timestamp=T0 * 1000), base_offset=2**62 + 1)
    wild.segment(batch())
    logs.commit(HOSTILE, "events", 0, 25)
    return write_report(logs.write(), tmp_path / "report.html")


def test_loads_only_itself_and_without_complaint(browser, page):
    browser.open(page)
    assert browser.texts("#lanes .name")[:2] == ["wild-0", "events-0"]
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []


def test_details_on_hover(browser, page):
    browser.open(page)
    assert browser.tip_of("#lanes .lane:nth-child(2) .closed") == [
        "Segment 10: closed",
        f"Offsets 10 to 19, {batch(10).size} B",
        "Newest: 2023-11-14 21:33:20 UTC",
        "Due 2023-11-14 22:33:20 UTC, by retention.ms",
    ]
    heading, _, newest, fate = browser.tip_of("#lanes .blocker")
    assert heading == f"Segment {2**62 + 1}: blocker"
    assert (newest, fate) == ("Newest: year 55,840", "No deletion is scheduled")
    assert browser.tip_of(".probe")[2].startswith("Estimate, at the recent write rate")
    assert browser.tip_of("h1") == []


def test_a_hostile_name_stays_text(browser, page):
    browser.open(page)
    assert browser.tip_of("#lanes .reader")[1] == f"{HOSTILE}, at 25, loses data in 40m"
    assert HOSTILE in browser.texts("#groups td")
    assert browser("document.images.length") == 0


def luminance(colour):
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_has_the_contrast_of_wcag_aa(browser, page, theme):
    browser.open(page, theme)
    ground = luminance(browser("getComputedStyle(document.querySelector('section')).backgroundColor"))
    colours = browser(
        "[...document.querySelectorAll('main :is(h2, p, td, th, span)')].map(n => getComputedStyle(n).color)"
    )
    assert (ground < 0.1) == (theme == "dark")
    for ink in map(luminance, set(colours)):
        assert (max(ink, ground) + 0.05) / (min(ink, ground) + 0.05) >= 4.5


def test_fits_a_phone(browser, page):
    browser.open(page, width=400)
    assert browser("document.documentElement.scrollWidth") <= 400


def test_4000_partitions_and_100000_segments(browser, tmp_path):
    logs = LogDir(tmp_path / "logs", kraft=False)
    model = logs.partition("topic-0000")
    for age in range(24, -1, -1):
        model.segment(batch(5, timestamp=T0 - age * 8 * HOUR))
    logs.write()
    for number in range(1, 4000):  # links, as 300,000 files take minutes to write
        (logs.path / f"topic-{number // 20:04}-{number % 20}").symlink_to(model.path)
    page = write_report(logs.path, tmp_path / "report.html")
    assert "4,000 partitions · 100,000 segments" in page.read_text("utf-8")
    assert page.stat().st_size < 12 * 2**20
    browser.open(page)
    assert browser("document.querySelectorAll('*').length") < 20_000
    assert browser.texts("#count") == ["1 to 25 of 4,000"]
    browser.click("#next")
    assert browser.texts("#count") == ["26 to 50 of 4,000"]
    browser.click("#search")
    browser.call("Input.insertText", text="topic-0123-7")
    assert browser.texts("#lanes .name") == ["topic-0123-7"]

    visible = "[...document.querySelectorAll('#deletions tbody tr')].filter(row => row.offsetHeight).length"
    assert browser(visible) == 8
    browser.click("#deletions summary")
    assert browser(visible) == 500
