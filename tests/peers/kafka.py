"""A real Kafka broker, with plaintext, SASL_SSL and mutual TLS listeners on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from scripts.layout import ENV
from tests.peers.maven import jars
from tests.peers.programs import java

KAFKA_VERSION = "4.2.1"
LOGGER = "org.slf4j:slf4j-simple:1.7.36"
USER = "reader"
PASSWORD = "open-sesame-42"

T = TypeVar("T")


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 90) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.05)
    return value


def java_command(classpath: Iterable[Path], *arguments: str | Path) -> list[str]:
    return [str(java()), "-cp", os.pathsep.join(map(str, classpath)), *map(str, arguments)]


def write_properties(path: Path, properties: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return path


def make_identity(folder: Path, name: str) -> tuple[Path, Path]:
    """A self-signed certificate for 127.0.0.1, and a PEM file with both it and its key."""
    key, certificate, both = (folder / f"{name}.{ending}" for ending in ("key", "crt", "pem"))
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    names = f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    openssl("req", *options.split(), *names.split(), "-keyout", key, "-out", certificate)
    both.write_text(key.read_text() + certificate.read_text())
    return certificate, both


def openssl(*arguments: str | Path) -> None:
    subprocess.run([ENV / "bin/openssl", *arguments], check=True, capture_output=True)


class Broker:
    """One KRaft node, which keeps its ports and records when it is stopped and started again.

    It is a cluster's only node and its controller, unless it `joins` such a node as node 2.
    """

    def __init__(self, folder: Path, joins: "Broker | None" = None) -> None:
        self.folder = folder
        self._joins = joins
        self.address, self.sasl_address, self.tls_address, self._controller = (
            f"127.0.0.1:{port}" for port in free_ports(4)
        )
        self.certificate, self._identity = make_identity(folder, "broker")
        self.client_certificate, self.client_identity = make_identity(folder, "client")
        self._classpath = jars(f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}", LOGGER)
        self._settings = write_properties(folder / "server.properties", self._server_settings())
        self._process: subprocess.Popen[bytes] | None = None
        self._run_storage_tool()

    def _server_settings(self) -> dict[str, object]:
        listeners = (
            f"PLAINTEXT://{self.address},SASL_SSL://{self.sasl_address},SSL://{self.tls_address}"
        )
        security = "org.apache.kafka.common.security"
        controller = f"CONTROLLER://{self._controller}"
        return {
            "process.roles": "broker" if self._joins else "broker,controller",
            "node.id": 2 if self._joins else 1,
            "controller.quorum.voters": f"1@{(self._joins or self)._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": listeners if self._joins else f"{listeners},{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT"
            ),
            "log.dirs": self.folder / "data",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._identity,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.client_certificate,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": (
                f"{security}.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": "true",
            "super.users": "User:ANONYMOUS",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "broker.heartbeat.interval.ms": 200,
            "broker.session.timeout.ms": 4000,
            "log.retention.ms": -1,  # Tests give records old times.
            "log.cleaner.backoff.ms": 200,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "log.index.size.max.bytes": 1 << 20,
        }

    def _java(self, *arguments: str | Path) -> list[str]:
        # These start a JVM quickly, and keep it from competing for the cores.
        options = ("-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
        return java_command(self._classpath, *options, *arguments)

    def _run_storage_tool(self) -> None:
        user = f"SCRAM-SHA-256=[name={USER},password={PASSWORD}]"
        arguments = ("format", "-t", "frazilTestClusterId0AA", "--add-scram", user)
        command = self._java("kafka.tools.StorageTool", *arguments, "-c", self._settings)
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"formatting Kafka's storage failed:\n{done.stderr[-4000:]}")

    def start(self) -> None:
        log = self.folder / "broker.log"
        with log.open("wb") as output:
            command = self._java("kafka.Kafka", self._settings)
            process = self._process = subprocess.Popen(command, stdout=output, stderr=output)

        def started() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-4000:]}")
            return "Kafka Server started" in log.read_text()

        wait_for("Kafka to start", started)
        self.connect()

    def connect(self) -> None:
        """Makes `admin` anew: an older one may be waiting for a node that has died."""
        self.admin = AdminClient(self.client_settings())

    def stop(self, *, gracefully: bool = True) -> None:
        if process := self._process:
            process.terminate() if gracefully else process.kill()
            process.wait()
            self._process = None

    def client_settings(self) -> dict[str, Any]:
        return {"bootstrap.servers": self.address, "log_level": 0}

    def producer(self, settings: Mapping[str, object] | None = None) -> Producer:
        return Producer({**self.client_settings(), "enable.idempotence": True, **(settings or {})})

    def create_topic(
        self,
        name: str,
        partitions: int = 1,
        settings: Mapping[str, str] | None = None,
        replicas: int = 1,
    ) -> None:
        topic = NewTopic(name, partitions, replicas, config=dict(settings or {}))
        self.admin.create_topics([topic])[name].result()
        self._wait_for_partitions(name, partitions)

    def grow_topic(self, name: str, partitions: int) -> None:
        self.admin.create_partitions([NewPartitions(name, partitions)])[name].result()
        self._wait_for_partitions(name, partitions)

    def delete_topic(self, name: str) -> None:
        self.admin.delete_topics([name])[name].result()
        wait_for(f"{name} to go", lambda: name not in self.topics())

    def topics(self) -> dict[str, Any]:
        return dict(self.admin.list_topics(timeout=30).topics)

    def end_offset(self, topic: str, partition: int) -> int:
        query = {TopicPartition(topic, partition): OffsetSpec.latest()}
        (answer,) = self.admin.list_offsets(query, request_timeout=5).values()
        return int(answer.result().offset)

    def _wait_for_partitions(self, name: str, count: int) -> None:
        def served() -> bool:
            try:
                found = self.topics().get(name)
                known = found is not None and len(found.partitions) == count
                return known and all(self.end_offset(name, each) >= 0 for each in range(count))
            except KafkaException:
                return False

        wait_for(f"the partitions of {name}", served)


@contextmanager
def running_broker(folder: Path, joins: Broker | None = None) -> Iterator[Broker]:
    broker = Broker(folder, joins)
    try:
        broker.start()
        yield broker
    finally:
        broker.stop(gracefully=False)
