"""Kafka to Iceberg, beside Spark Structured Streaming and beside Kafka Connect's Iceberg sink.

Each side drains the same topic into a new table, partitioned by day and compressed with zstd.
Frazil infers the schema; a peer is given it. The broker's CPU time counts for neither.
"""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.transforms import DayTransform
from pyspark.sql import functions

from bench import measure
from bench.case import Bench, check_same, ingest
from bench.inputs import reference_events
from bench.report import MB, Line, Target, at_least, less_cpu
from tests.peers.connect import running_connect
from tests.peers.frazil import open_catalog
from tests.peers.kafka import Broker, running_broker
from tests.peers.maven import jars
from tests.peers.spark import SPARK_VERSION, jvm_pid, on_warehouse, running_spark

TOPIC = "events"
TABLE = "web.events"
PARTITIONS = 4
WARM_UP_EVENTS = 2_000_000
MOST_WARM_UPS = 4

# What makes the peers cheapest: no sort before the write, large polls, the throughput collector.
PEER_TABLE_PROPERTIES = {
    "write.parquet.compression-codec": "zstd",
    "write.parquet.compression-level": "1",
    "write.distribution-mode": "none",
    "write.spark.fanout.enabled": "true",
}
PEER_CONSUMER = {
    "max.poll.records": "10000",
    "max.partition.fetch.bytes": str(4 << 20),
    "receive.buffer.bytes": "-1",
}
PEER_COLLECTOR = "-XX:+UseParallelGC"

# Drains the topic into the empty table in a warehouse.
Drain = Callable[[Path], measure.Usage]


def beside_spark(bench: Bench) -> Iterator[Line]:
    connector = jars(f"org.apache.spark:spark-sql-kafka-0-10_2.12:{SPARK_VERSION}")
    settings = {"spark.driver.extraJavaOptions": PEER_COLLECTOR}
    with _filled_broker(bench) as broker, running_spark(connector, settings) as spark:

        def drain(warehouse: Path) -> measure.Usage:
            session = on_warehouse(spark, warehouse)
            schema = session.table(TABLE).schema
            consumer = {**PEER_CONSUMER, "bootstrap.servers": broker.address}
            writer = (
                session.readStream.format("kafka")
                .options(subscribe=TOPIC, startingOffsets="earliest")
                .options(**{f"kafka.{name}": value for name, value in consumer.items()})
                .load()
                .select(
                    functions.from_json(functions.col("value").cast("string"), schema).alias("e")
                )
                .select("e.*")
                .writeStream.format("iceberg")
                .trigger(availableNow=True)
                .option("checkpointLocation", str(warehouse / "checkpoint"))
            )
            return measure.watch(jvm_pid(spark), lambda: writer.toTable(TABLE).awaitTermination())

        yield _compare(bench, broker, "Spark Structured Streaming", drain, at_least(6, aim=10))


def beside_connect(bench: Bench) -> Iterator[Line]:
    names = (f"sink-{number}" for number in itertools.count())
    with (
        _filled_broker(bench) as broker,
        running_connect(broker, bench.empty_folder("connect"), "-Xmx2g", PEER_COLLECTOR) as worker,
    ):

        def drain(warehouse: Path) -> measure.Usage:
            name = next(names)
            broker.create_topic(f"control-{name}")

            def work() -> None:
                worker.add(name, _sink_settings(broker, warehouse, f"control-{name}"))
                deadline = time.monotonic() + 120 + bench.events / 5000
                while _total(warehouse, "total-records") < bench.events:
                    worker.check(name)
                    if time.monotonic() > deadline:
                        raise TimeoutError("Kafka Connect's sink has stalled")
                    time.sleep(0.5)

            usage = measure.watch(worker.pid, work)
            worker.remove(name)
            return usage

        yield _compare(bench, broker, "Kafka Connect", drain, at_least(5, aim=10))


def _sink_settings(broker: Broker, warehouse: Path, control_topic: str) -> dict[str, object]:
    return {
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        "tasks.max": min(PARTITIONS, len(os.sched_getaffinity(0))),
        "topics": TOPIC,
        "iceberg.tables": TABLE,
        "iceberg.catalog": "default",
        "iceberg.catalog.type": "jdbc",
        "iceberg.catalog.uri": f"jdbc:sqlite:{warehouse}/catalog.db?busy_timeout=30000",
        "iceberg.catalog.warehouse": f"file://{warehouse}",
        "iceberg.catalog.jdbc.schema-version": "V1",
        "iceberg.kafka.bootstrap.servers": broker.address,
        "iceberg.control.topic": control_topic,
        # It commits by the clock only, so its wall time includes a wait of up to this.
        "iceberg.control.commit.interval-ms": 10_000,
        **{f"consumer.override.{name}": value for name, value in PEER_CONSUMER.items()},
    }


@contextmanager
def _filled_broker(bench: Bench) -> Iterator[Broker]:
    events = reference_events(bench.events)
    with running_broker(bench.empty_folder("broker")) as broker:
        broker.create_topic(TOPIC, PARTITIONS)
        producer = broker.producer({"linger.ms": 50})
        with events.open("rb") as lines:
            for number, line in enumerate(lines):
                producer.produce(TOPIC, line.rstrip(), partition=number % PARTITIONS)
                if number % 50_000 == 0:
                    producer.flush()
        producer.flush()
        yield broker


def _compare(bench: Bench, broker: Broker, peer_name: str, drain: Drain, target: Target) -> Line:
    ours = bench.scratch / "frazil"
    theirs: list[Path] = []

    def frazil() -> measure.Usage:
        source = f"kafka://{broker.address}/{TOPIC}"
        arguments = (source, "--into", TABLE, "--time-field", "ts", "--once")
        return ingest(bench.empty_folder(ours.name), bench.events, *arguments)

    def peer() -> measure.Usage:
        # A new folder each time, as a peer may still have the last one's catalog open.
        theirs.append(bench.empty_folder(f"peer-{len(theirs)}"))
        _create_table(theirs[-1], schema)
        return drain(theirs[-1])

    frazil()
    inferred = _load(ours).schema()
    schema = Schema(*(field for field in inferred.fields if not field.name.startswith("_")))
    for _ in range(min(MOST_WARM_UPS, max(1, WARM_UP_EVENTS // bench.events))):
        peer()
    our_usage, their_usage = measure.in_turn(bench.runs, frazil, peer)
    check_same(f"{peer_name}'s rows", _digest(theirs[-1], schema), _digest(ours, schema))

    line = less_cpu("Kafka to Iceberg", our_usage, peer_name, their_usage, target)
    return replace(
        line,
        frazil=f"{line.frazil}; wrote {_total(ours, 'total-files-size') / MB:.0f} MB",
        beside=f"{line.beside}; wrote {_total(theirs[-1], 'total-files-size') / MB:.0f} MB",
    )


def _create_table(warehouse: Path, schema: Schema) -> None:
    with closing(open_catalog(warehouse)) as catalog:
        catalog.create_namespace(TABLE.partition(".")[0])
        table = catalog.create_table(TABLE, schema, properties=PEER_TABLE_PROPERTIES)
        table.update_spec().add_field("ts", DayTransform()).commit()


def _load(warehouse: Path) -> Table:
    with closing(open_catalog(warehouse)) as catalog:
        return catalog.load_table(TABLE)


def _total(warehouse: Path, name: str) -> int:
    snapshot = _load(warehouse).current_snapshot()
    return int(snapshot.summary[name] or 0) if snapshot and snapshot.summary else 0


def _digest(warehouse: Path, schema: Schema) -> object:
    """The count and a hash of all rows, in any order, as PyIceberg reads them."""
    columns = tuple(field.name for field in schema.fields)
    rows = _load(warehouse).scan(selected_fields=columns).to_arrow_batch_reader()
    return duckdb.from_arrow(rows).query("t", "select count(*), sum(hash(t)) from t").fetchone()
