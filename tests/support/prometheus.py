"""Scrapes exporters, and runs Debian's Prometheus and node_exporter on loopback."""
import json
import re
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager
from decimal import Decimal

from support.cache import unpacked
from support.product import PATIENCE, running, wait_for

PACKAGES = {"prometheus": "prometheus", "promtool": "prometheus",
            "prometheus-node-exporter": "prometheus-node-exporter"}
SAMPLE = re.compile(r'(\w+)(?:\{(.*)\})? (\S+)')
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(name):
    """Unpacked into a cache, since installing these packages would start their daemons."""
    return unpacked(PACKAGES[name]) / "usr/bin" / name


def promtool(*args, **options):
    return subprocess.run([program("promtool"), *args], capture_output=True, text=True, timeout=PATIENCE, **options)


def get(url):
    with DIRECT.open(url, timeout=PATIENCE) as response:
        return response.read().decode()


class Metrics:
    """A page of metrics, with exact values. A series that comes twice fails the test."""

    def __init__(self, text):
        self.text, self.series = text, {}
        self.types = dict(re.findall(r"^# TYPE (\S+) (\S+)$", text, re.MULTILINE))
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                name, labels, value = SAMPLE.fullmatch(line).groups()
                key = name, frozenset((label, json.loads(f'"{escaped}"', strict=False))
                                      for label, escaped in LABEL.findall(labels or ""))
                assert key not in self.series, f"a duplicate: {line}"
                self.series[key] = Decimal(value)

    def all(self, name, **labels):
        """The labels and value of each series of that name that has these labels."""
        return [(dict(own), value) for (own_name, own), value in self.series.items()
                if own_name == name and own >= set(labels.items())]

    def __call__(self, name, **labels):
        """The value of the one such series, or None."""
        found = self.all(name, **labels)
        assert len(found) <= 1, found
        return found[0][1] if found else None

    def named(self, prefix):
        return {key: value for key, value in self.series.items() if key[0].startswith(prefix)}


@contextmanager
def exporter(directory, *args, **options):
    """`rdmascope serve` on a free port. `.scrape(condition)` waits for a page that meets the condition."""
    with running(directory, "serve", "--listen", "127.0.0.1:0", *args, **options) as process:
        found = process.wait_for(lambda: re.search(r"serving (http://(.*):(\d+)/metrics)", process.stderr), "its port")
        process.url, process.address = found[1], (found[2], int(found[3]))

        def scrape(condition=lambda _: True, what="the expected metrics"):
            return process.wait_for(lambda: condition(page := Metrics(get(process.url))) and page, what)

        process.scrape = scrape
        yield process


@contextmanager
def _daemon(directory, name, *args):
    log = directory / f"{name}.log"
    with log.open("w") as file:
        process = subprocess.Popen([program(name), "--web.listen-address=127.0.0.1:0", *args], stderr=file)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r'"Listening on" address=(\S+)\s', log.read_text())

    with process:
        try:
            yield f"http://{wait_for(address, name)[1]}", log
        finally:
            process.kill()


@contextmanager
def node_exporter(directory, sysfs_root):
    """Only its infiniband collector. Yields a function that scrapes it."""
    with _daemon(directory, "prometheus-node-exporter", f"--path.sysfs={sysfs_root}", "--collector.disable-defaults",
                 "--collector.infiniband") as (url, _):
        yield lambda: Metrics(get(f"{url}/metrics"))


def node_exporter_metrics(directory, sysfs_root):
    with node_exporter(directory, sysfs_root) as scrape:
        return scrape()


@contextmanager
def prometheus(directory, exporters, rule_file):
    """A server that scrapes `exporters` twice a second. Yields a function that asks its API."""
    targets = [f"{host}:{port}" for host, port in (each.address for each in exporters)]
    config = directory / "prometheus.yml"
    config.write_text(json.dumps({
        # The timeout cannot be longer than the interval, and a busy machine needs it.
        "global": {"scrape_interval": "500ms", "evaluation_interval": "1s"},
        "rule_files": [str(rule_file)],
        "scrape_configs": [{"job_name": "rdmascope", "static_configs": [{"targets": targets}]}]}))
    options = f"--config.file={config}", f"--storage.tsdb.path={directory}/data"
    with _daemon(directory, "prometheus", *options) as (url, log):
        wait_for(lambda: "Server is ready" in log.read_text(), "Prometheus to be ready")
        yield lambda path, **params: json.loads(get(f"{url}/api/v1/{path}?{urllib.parse.urlencode(params)}"))["data"]
