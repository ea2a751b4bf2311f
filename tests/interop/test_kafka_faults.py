"""Each event arrives once, whatever happens to ingest, its table or the broker."""

import json
import os
import random
import re
import signal
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from tests.interop.kafka_support import TABLE, Topic, event, failure, finish
from tests.peers.kafka import running_broker, wait_for


@contextmanager
def flowing(topic):
    """Sends events for as long as the block lasts, and gives the list of their numbers."""
    sent = []
    done = threading.Event()
    producer = topic.producer()

    def send():
        while not done.wait(0.01):
            numbers = range(len(sent), len(sent) + 50)
            topic.send(numbers, producer)
            sent.extend(numbers)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent
    finally:
        done.set()
        sender.join()


@contextmanager
def stopped(broker, gracefully=True):
    broker.stop(gracefully=gracefully)
    try:
        yield
    finally:
        broker.start()


@contextmanager
def reading(sink, topic, count):
    """An ingest that commits only when it ends, once its terminal shows that it has read all."""
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as output, open(terminal, "wb") as log:
        running = sink.follow(topic.uri, every="1h", stderr=log)
        os.set_blocking(screen, False)
        shown = bytearray()

        def has_read_all():
            shown.extend(output.read(4096) or b"")
            return re.search(rf"(?<!\d){count} events[^\r]*lag 0\b", shown.decode(errors="replace"))

        wait_for("the progress line", has_read_all, seconds=30)
        yield running


def segment_of(topic):
    """The broker's file with the records of partition 0."""
    (segment,) = (topic.broker.folder / "data" / f"{topic.name}-0").glob("*.log")
    return segment


def test_kills_at_random_moments(topic, sink):
    moments = random.Random(1)
    with flowing(topic) as sent:
        for _ in range(15):
            running = sink.follow(topic.uri, every="50ms")
            time.sleep(moments.uniform(0.05, 0.6))
            assert running.poll() is None, running.communicate()[1]
            running.kill()
            running.wait()
    sink.once(topic.uri)
    assert sink.ids() == sent


def test_two_copies_race_to_create_and_fill_the_table(topic, sink):
    with flowing(topic) as sent:
        copies = [sink.follow(topic.uri, every="100ms") for _ in range(2)]
        wait_for("many commits", lambda: len(sink.ids()) > 5000)
    sink.wait_for_ids(sent, copies[0])
    assert sum(finish(copy)[0]["events"] for copy in copies) == len(sent)
    assert sink.ids() == sent


def test_a_zombie_neither_writes_twice_nor_lowers_progress(topic, sink):
    topic.send(range(10))
    zombie = sink.follow(topic.uri, every="2s")
    sink.wait_for_ids(range(10), zombie)
    topic.send(range(10, 20))
    time.sleep(0.7)  # Long enough to read them, and too short to commit.
    zombie.send_signal(signal.SIGSTOP)

    topic.send(range(20, 40))
    sink.once(topic.uri)
    zombie.send_signal(signal.SIGCONT)
    topic.send(range(40, 50))
    sink.wait_for_ids(range(50), zombie)
    finish(zombie)

    for partition in (0, 1):
        topic.delete_below(25, partition)
    assert sink.once(topic.uri)["events"] == 0


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_commits_what_was_read(topic, sink, signal_number):
    topic.send(range(100))
    with reading(sink, topic, 100) as running:
        assert sink.ids() == []
        assert finish(running, signal_number)[0]["events"] == 100
    assert sink.ids() == list(range(100))


def test_single_events_appear_without_more_to_push_them(topic, sink):
    running = sink.follow(topic.uri, every="1s")
    producer = topic.producer()
    for count in range(1, 4):
        topic.send([count - 1], producer)
        sink.wait_for_ids(range(count), running)

    snapshots = sink.catalog.load_table(TABLE).snapshots()
    time.sleep(2.5)
    finish(running)
    assert sink.catalog.load_table(TABLE).snapshots() == snapshots, "an idle topic needs no commit"


def test_progress_outlives_snapshot_expiry(topic, sink):
    topic.send(range(10))
    sink.once(topic.uri)
    table = sink.catalog.load_table(TABLE)
    table.append(table.scan(row_filter="id = 9").to_arrow())
    table.maintenance.expire_snapshots().older_than(datetime.now(UTC) + timedelta(days=1)).commit()
    assert len(sink.catalog.load_table(TABLE).snapshots()) == 1

    topic.send(range(10, 20))
    sink.once(topic.uri)
    assert sink.ids() == sorted([9, *range(20)])


def test_a_rollback_is_not_passed_over(topic, sink):
    for numbers in (range(10), range(10, 20)):
        topic.send(numbers)
        sink.once(topic.uri)
    table = sink.catalog.load_table(TABLE)
    earlier = table.current_snapshot().parent_snapshot_id
    table.manage_snapshots().rollback_to_snapshot(earlier).commit()

    topic.send(range(20, 30))
    assert "roll" in sink.fails(topic.uri)
    assert sink.ids() == list(range(10))


def test_a_table_created_again_gets_nothing_meant_for_the_old_one(topic, sink):
    topic.send(range(10))
    running = sink.follow(topic.uri)
    sink.wait_for_ids(range(10), running)
    schema = sink.catalog.load_table(TABLE).schema()
    sink.catalog.drop_table(TABLE)
    sink.catalog.create_table(TABLE, schema)

    topic.send(range(10, 20))
    assert TABLE in failure(running)
    assert sink.ids() == []
    sink.once(topic.uri)
    assert sink.ids() == list(range(20))


def test_a_backlog_of_many_days(topic, sink):
    def value(number):
        day = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number % 400)
        return json.dumps({"id": number, "ts": day.isoformat()})

    topic.send_records({"value": value(number)} for number in range(20_000))
    sink.once(topic.uri, "--memory", "64MB")
    assert sink.ids() == list(range(20_000))


def test_a_damaged_batch_is_not_skipped(topic, sink):
    for numbers in (range(5), range(5, 10), range(10, 15)):
        topic.send(numbers, topic.producer({"linger.ms": 1000}), partition=0)
    with segment_of(topic).open("r+b") as segment:
        segment.seek(segment.read().index(event(7)))
        segment.write(event(8))

    message = sink.fails(topic.uri)
    assert f"cannot read {topic.name}/0" in message
    assert "CRC" in message
    assert sink.ids() == list(range(5))


def test_a_deleted_topic_ends_the_run(broker, topic, sink):
    topic.send(range(10))
    with reading(sink, topic, 10) as running:
        broker.delete_topic(topic.name)
        assert running.wait(60) == 1
    assert sink.ids() == list(range(10))
    assert topic.name not in broker.topics()


def test_a_broker_restart_is_survived(broker, topic, sink):
    topic.send(range(100))
    running = sink.follow(topic.uri)
    sink.wait_for_ids(range(100), running)
    with stopped(broker):
        assert "trouble with Kafka" in running.stderr.readline()
    topic.send(range(100, 200))
    sink.wait_for_ids(range(200), running)
    assert finish(running)[0]["events"] == 200


def test_the_other_replicas_take_over_from_a_dead_broker(broker, topic, sink, tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("second"), joins=broker) as second:
        replicated = Topic(broker, f"{topic.name}-replicated").create(4, replicas=2)
        running = sink.follow(f"kafka://{second.address}/{replicated.name}")
        replicated.send(range(100))
        sink.wait_for_ids(range(100), running)

    replicated.send(range(100, 200), broker.producer())
    broker.connect()
    sink.wait_for_ids(range(200), running)
    assert finish(running)[0]["events"] == 200


def test_without_a_broker_a_signal_still_commits(broker, topic, sink):
    topic.send(range(100))
    with reading(sink, topic, 100) as running, stopped(broker):
        assert finish(running)[0]["events"] == 100
    assert sink.ids() == list(range(100))


def test_once_keeps_to_its_first_end_and_gives_up_without_a_broker(broker, topic, sink):
    topic.send(range(100), topic.producer({"batch.num.messages": 1}), partition=0)
    # Each fetch waits in vain for more, and brings one record.
    slowly = ("-X", "fetch.min.bytes=1000000", "-X", "max.partition.fetch.bytes=100")
    running = sink.follow(topic.uri, "--once", *slowly, "-X", "default.api.timeout.ms=2000")
    wait_for("the first rows", sink.ids)
    with stopped(broker):
        assert "gave up on Kafka" in failure(running)

    taken = len(sink.ids())
    running = sink.follow(topic.uri, "--once", *slowly, "-X", "fetch.wait.max.ms=30")
    wait_for("more rows", lambda: len(sink.ids()) > taken)
    topic.send(range(100, 110))
    running.communicate(timeout=60)
    assert running.returncode == 0
    assert sink.ids() == list(range(100))


def test_a_broker_that_crashes_and_loses_records(broker, topic, sink):
    topic.send(range(5), partition=0)
    segment = segment_of(topic)
    kept_bytes = segment.stat().st_size
    topic.send(range(5, 10), partition=0)
    running = sink.follow(topic.uri)
    sink.wait_for_ids(range(10), running)
    with stopped(broker, gracefully=False):
        os.truncate(segment, kept_bytes)

    assert "read up to offset 10 but now ends at 5" in failure(running)
    sink.once(topic.uri, "--accept-gap")
    topic.send(range(10, 20), partition=0)
    sink.once(topic.uri)
    assert sink.ids() == list(range(20))
