"""A Kafka Connect worker with Iceberg's sink, steered through its REST interface on loopback."""

import json
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.peers.kafka import (
    KAFKA_VERSION,
    LOGGER,
    Broker,
    free_ports,
    java_command,
    wait_for,
    write_properties,
)
from tests.peers.maven import jars
from tests.peers.spark import ICEBERG_VERSION, SQLITE_DRIVER

HADOOP_VERSION = "3.4.2"
QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"


@dataclass(frozen=True)
class Worker:
    pid: int
    url: str

    def _call(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{path}", data, headers, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def is_up(self) -> bool:
        try:
            return self._call("GET", "connectors") is not None
        except urllib.error.URLError:
            return False

    def add(self, name: str, settings: Mapping[str, object]) -> None:
        self._call("PUT", f"connectors/{name}/config", {k: str(v) for k, v in settings.items()})

    def check(self, name: str) -> None:
        status = self._call("GET", f"connectors/{name}/status")
        for part in (status["connector"], *status["tasks"]):
            if part["state"] == "FAILED":
                raise RuntimeError(f"connector {name} failed:\n{part['trace']}")

    def remove(self, name: str) -> None:
        self._call("DELETE", f"connectors/{name}")


@contextmanager
def running_connect(broker: Broker, folder: Path, *java_options: str) -> Iterator[Worker]:
    classpath = jars(
        f"org.apache.kafka:connect-runtime:{KAFKA_VERSION}",
        f"org.apache.kafka:connect-json:{KAFKA_VERSION}",
        *(
            f"org.apache.iceberg:iceberg-{part}:{ICEBERG_VERSION}"
            for part in ("kafka-connect", "parquet", "orc")
        ),
        f"org.apache.hadoop:hadoop-client-api:{HADOOP_VERSION}",
        f"org.apache.hadoop:hadoop-client-runtime:{HADOOP_VERSION}",
        SQLITE_DRIVER,
        LOGGER,
    )
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    settings = {
        "bootstrap.servers": broker.address,
        "listeners": url,
        "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
        "offset.storage.file.filename": folder / "offsets",
        "offset.flush.interval.ms": 1000,  # An idle task answers its coordinator only this often.
        "plugin.discovery": "service_load",
    }
    file = write_properties(folder / "worker.properties", settings)
    main = "org.apache.kafka.connect.cli.ConnectStandalone"
    log = folder / "worker.log"
    with log.open("wb") as output:
        command = java_command(classpath, QUIET, *java_options, main, file)
        process = subprocess.Popen(command, stdout=output, stderr=output)
    worker = Worker(process.pid, url)

    def started() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"Kafka Connect did not start:\n{log.read_text()[-4000:]}")
        return worker.is_up()

    try:
        wait_for("Kafka Connect to start", started)
        yield worker
    finally:
        process.kill()
        process.wait()
