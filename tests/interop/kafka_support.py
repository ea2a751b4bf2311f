"""What the Kafka tests share: a topic of numbered events, and the table that it feeds."""

import json
import signal

from confluent_kafka import Consumer, TopicPartition
from pyiceberg.exceptions import NoSuchTableError

from tests.peers.kafka import wait_for

TABLE = "web.events"


def event(number):
    return json.dumps({"id": number, "ts": "2026-09-01T12:00:00Z"}).encode()


class Topic:
    """Event number N goes to partition N modulo their count, unless the caller names one."""

    def __init__(self, broker, name):
        self.broker = broker
        self.name = name
        self.uri = f"kafka://{broker.address}/{name}"

    def create(self, partitions=2, settings=None, replicas=1):
        self.broker.create_topic(self.name, partitions, settings, replicas)
        self.partitions = partitions
        return self

    def create_again(self, partitions=2):
        self.broker.delete_topic(self.name)
        self.create(partitions)

    def send(self, numbers, producer=None, **options):
        records = (
            {"value": event(number), "partition": number % self.partitions, **options}
            for number in numbers
        )
        self.send_records(records, producer)

    def send_records(self, records, producer=None):
        producer = self.producer() if producer is None else producer
        failures = []
        for record in records:
            producer.produce(self.name, on_delivery=lambda e, _: e and failures.append(e), **record)
        assert (producer.flush(60), failures) == (0, [])

    def producer(self, settings=None):
        # An idempotent producer would wait half a second for its id.
        return self.broker.producer({"enable.idempotence": False, **(settings or {})})

    def transactional_producer(self, name="one"):
        producer = self.broker.producer({"transactional.id": f"{self.name}-{name}"})
        producer.init_transactions(60)
        return producer

    def end(self, partition):
        return self.broker.end_offset(self.name, partition)

    def delete_below(self, offset, partition=0):
        """Moves the start of the log, as retention does."""
        request = [TopicPartition(self.name, partition, offset)]
        for deletion in self.broker.admin.delete_records(request).values():
            deletion.result()

    def consumer(self, group):
        settings = {"group.id": group, "enable.auto.commit": False}
        return Consumer({**self.broker.client_settings(), **settings})

    def store_offsets(self, group, offsets):
        consumer = self.consumer(group)
        stored = [TopicPartition(self.name, *pair) for pair in offsets.items()]
        consumer.commit(offsets=stored, asynchronous=False)
        consumer.close()

    def stored_offsets(self, group):
        consumer = self.consumer(group)
        partitions = [TopicPartition(self.name, number) for number in range(self.partitions)]
        offsets = [found.offset for found in consumer.committed(partitions, timeout=30)]
        consumer.close()
        return offsets


class Sink:
    """Frazil writing one table, and PyIceberg reading it."""

    def __init__(self, frazil, catalog):
        self.frazil = frazil
        self.catalog = catalog

    def _arguments(self, arguments):
        return ("ingest", *arguments, "--into", TABLE, "--time-field", "ts")

    def create_from_file(self, numbers):
        """Gives the table rows that came from elsewhere."""
        self.frazil.ok(*self._arguments(["-"]), input=b"\n".join(map(event, numbers)))

    def once(self, *arguments):
        return self.frazil.json(*self._arguments(arguments), "--once")

    def warnings(self, *arguments):
        done = self.frazil.run(*self._arguments(arguments), "--once")
        assert done.returncode == 0, done.stderr
        return done.stderr

    def fails(self, *arguments, code=1):
        return self.frazil.fails(*self._arguments(arguments), "--once", code=code)

    def follow(self, *arguments, every="200ms", **pipes):
        arguments = ("--json", *self._arguments(arguments), "--commit-every", every)
        return self.frazil.start(*arguments, **pipes)

    def rows(self, table=TABLE):
        try:
            return self.catalog.load_table(table).scan().to_arrow().to_pylist()
        except NoSuchTableError:
            return []

    def ids(self):
        return sorted(row["id"] for row in self.rows())

    def dead_letters(self):
        rows = self.rows(f"{TABLE}_dead_letters")
        return sorted(rows, key=lambda row: (row["source"], row["position"]))

    def wait_for_ids(self, numbers, process):
        expected = sorted(numbers)

        def arrived():
            assert process.poll() is None, process.communicate()[1]
            return len(self.ids()) >= len(expected)

        wait_for(f"{len(expected)} rows", arrived, seconds=40)
        assert self.ids() == expected


def finish(process, signal_number=signal.SIGTERM):
    """Asks a running ingest to stop, and returns its summary and its log."""
    process.send_signal(signal_number)
    output, log = process.communicate(timeout=30)
    assert process.returncode == 0, log
    return json.loads(output), log


def failure(process):
    """Waits for a running ingest to fail, and returns its log."""
    _, log = process.communicate(timeout=60)
    assert process.returncode == 1, log
    return log
