"""A real Prometheus with the configuration, alerts and dashboard in deploy/."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import yaml

from loadtests.waiting import until
from loadtests.workload import Json
from unabridged.cluster import launch
from unabridged_client.errors import ServiceError

DEPLOY = Path(__file__).parent.parent / "deploy"


class Prometheus(httpx.Client):
    _scraped_at: float

    def query(self, expression: str, at: float | None = None) -> list[tuple[dict[str, str], float]]:
        """As of the last `catch_up`: one slow scrape since would hide every series."""
        parameters = {"query": expression, "time": f"{at or self._scraped_at:.3f}"}
        response = self.get("/api/v1/query", params=parameters).raise_for_status()
        return [
            (row["metric"], float(row["value"][1])) for row in response.json()["data"]["result"]
        ]

    def total(self, metric: str) -> float:
        return sum(value for _, value in self.query(metric))

    def rules(self) -> list[Json]:
        groups = self.get("/api/v1/rules").raise_for_status().json()["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]

    def catch_up(self) -> None:
        """Wait for a scrape that begins after now."""
        scraped = f"timestamp(up) > {time.time()} and up == 1"

        def has_scraped() -> bool:
            with contextlib.suppress(httpx.HTTPError):
                if rows := self.query(scraped, time.time()):
                    [(_, self._scraped_at)] = rows
                    return True
            return False

        until(has_scraped, "Prometheus to scrape the service")


@contextlib.contextmanager
def scraping(url: str) -> Iterator[Prometheus]:
    """It scrapes every second, so that a short run has enough samples."""
    if not shutil.which("prometheus"):
        raise ServiceError("prometheus is not on PATH. Install it, as by `apt install prometheus`.")
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [url.removeprefix("http://")]}]
    address = f"127.0.0.1:{launch.free_port()}"
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "prometheus.yml").write_text(yaml.safe_dump(config))
        command = ["prometheus", f"--config.file={file}", f"--storage.tsdb.path={folder}/data"]
        command += [f"--web.listen-address={address}", "--log.level=error"]
        with (
            subprocess.Popen(command) as process,
            Prometheus(base_url=f"http://{address}", timeout=60, trust_env=False) as prometheus,
        ):
            try:
                prometheus.catch_up()
                yield prometheus
            finally:
                process.kill()


def dashboard_queries() -> list[str]:
    panels = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())["panels"]
    queries = (target["expr"] for panel in panels for target in panel["targets"])
    return [query.replace("$__rate_interval", "5m") for query in queries]
