"""Which of a topic's records reach the table, and how."""

import json

import pytest
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from tests.interop.kafka_support import TABLE, Topic, event, finish
from tests.peers.kafka import wait_for

CONFLUENT_FRAMING = b"\0\0\0\0\x07"


@pytest.mark.smoke
def test_a_topic_is_read_from_its_start_and_then_from_where_it_was_left(topic, sink):
    topic.send(range(1000))
    assert sink.once(topic.uri)["events"] == 1000
    assert sink.once(topic.uri)["events"] == 0
    topic.send(range(1000, 1500))
    assert sink.once(topic.uri)["events"] == 500
    assert sink.ids() == list(range(1500))


def test_an_empty_topic_gives_no_rows_and_loses_no_later_ones(topic, sink):
    assert sink.once(topic.uri)["events"] == 0
    topic.send(range(10))
    sink.once(topic.uri)
    assert sink.ids() == list(range(10))


def test_several_topics_feed_one_table(broker, topic, sink):
    other = Topic(broker, f"{topic.name}.b").create(3)
    topic.send(range(10))
    other.send(range(10, 30))
    sink.once(other.uri, topic.uri, other.uri)
    assert sink.ids() == list(range(30))


def test_a_topic_of_256_partitions(broker, topic, sink):
    wide = Topic(broker, f"{topic.name}-wide").create(256)
    for numbers in (range(300), range(300, 1000)):
        wide.send(numbers)
        sink.once(wide.uri)
    assert sink.ids() == list(range(1000))
    broker.delete_topic(wide.name)


def test_every_codec_and_records_larger_than_a_fetch(broker, topic, sink):
    big = Topic(broker, f"{topic.name}-big").create(1, {"max.message.bytes": "8000000"})
    for number, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"]):
        producer = big.producer({"compression.type": codec, "message.max.bytes": 8_000_000})
        value = {"id": number, "ts": "2026-09-01T12:00:00Z", "text": "x" * 5_000_000}
        big.send_records([{"value": json.dumps(value)}], producer)
    sink.once(big.uri)
    assert sorted((row["id"], len(row["text"])) for row in sink.rows()) == [
        (number, 5_000_000) for number in range(5)
    ]


def test_aborted_transactions_are_left_out_and_progress_moves_past_them(topic, sink):
    producer = topic.transactional_producer()
    for numbers, commits in [(range(10), True), (range(100, 110), False)] * 2:
        producer.begin_transaction()
        topic.send(numbers, producer)
        producer.commit_transaction() if commits else producer.abort_transaction()
    wait_for("the last markers", lambda: topic.end(0) == topic.end(1) == 24)

    sink.once(topic.uri)
    assert sink.ids() == sorted([*range(10), *range(10)])
    # Progress that stayed before the hidden records would now look like a gap.
    topic.delete_below(24)
    assert sink.once(topic.uri)["events"] == 0


def test_an_open_transaction_holds_back_what_follows_it(topic, sink):
    topic.send(range(10))
    producer = topic.transactional_producer()
    producer.begin_transaction()
    topic.send(range(10, 20), producer)
    topic.send(range(20, 30))

    sink.once(topic.uri)
    assert sink.ids() == list(range(10))
    running = sink.follow(topic.uri)
    producer.commit_transaction()
    sink.wait_for_ids(range(30), running)


def test_tombstones_are_counted_and_bad_records_are_kept_as_dead_letters(topic, sink):
    avro = CONFLUENT_FRAMING + b"\x02\x06abc"
    values = [event(1), None, b"", b'{"id":', CONFLUENT_FRAMING + event(2), avro, event(3), None]
    topic.send_records({"key": b"k", "value": value, "partition": 1} for value in values)

    summary = sink.once(topic.uri)
    assert (summary["events"], summary["tombstones"], summary["dead_letters"]) == (3, 2, 3)
    again = sink.once(topic.uri)
    assert (again["events"], again["tombstones"], again["dead_letters"]) == (0, 0, 0)
    assert sink.ids() == [1, 2, 3]
    assert [(row["source"], row["position"], row["bytes"]) for row in sink.dead_letters()] == [
        (f"{topic.name}/1", offset, values[offset]) for offset in (2, 3, 5)
    ]


def test_a_record_may_be_pretty_printed_but_never_spans_two(topic, sink):
    pretty = json.dumps(json.loads(event(1)), indent=2).encode() + b"\n"
    values = [pretty, event(2)[:9], event(2)[9:], event(3) + event(4), event(5)]
    topic.send_records({"value": value, "partition": 0} for value in values)
    sink.once(topic.uri)
    assert sink.ids() == [1, 3, 4, 5]
    assert [row["bytes"] for row in sink.dead_letters()] == values[1:3]


def test_values_that_stopped_other_sinks(topic, sink):
    time = "2026-09-01T12:00:00.260514+00:00"
    batches = [
        [{"id": 1, "ts": time, "price": 5, "II": "a", "extra": {}}],
        [{"id": 2, "ts": time, "price": "free", "ii": "b", "extra": {}}],
    ]
    for batch in batches:
        topic.send_records({"value": json.dumps(value)} for value in batch)
        sink.once(topic.uri)

    first, second = sorted(sink.rows(), key=lambda row: row["id"])
    assert first["ts"].isoformat() == time
    assert (first["price"], second["price"]) == (5, None)
    assert dict(second["_rescued"]) == {"price": '"free"'}
    (cased,) = (name for name in first if name.lower() == "ii")
    assert (first[cased], second[cased]) == ("a", "b")
    assert "extra" not in first


def test_the_holes_in_a_compacted_topic_are_no_gap(broker, topic, sink):
    settings = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    compacted = Topic(broker, f"{topic.name}-compacted").create(1, settings)
    compacted.send(range(5), key=b"same")
    sink.once(compacted.uri)
    compacted.send(range(5, 50), key=b"same")
    compacted.send([50], key=b"other")  # The newest segment is never compacted.

    def first_offset():
        consumer = compacted.consumer("probe")
        consumer.assign([TopicPartition(compacted.name, 0, OFFSET_BEGINNING)])
        offset = consumer.poll(30).offset()
        consumer.close()
        return offset

    wait_for("compaction", lambda: first_offset() == 49)
    sink.once(compacted.uri)
    assert sink.ids() == [*range(5), 49, 50]


def test_added_partitions_are_read_from_their_beginning(broker, topic, sink):
    topic.send(range(10))
    sink.once(topic.uri, "--start", "0:5,1:4")
    broker.grow_topic(topic.name, 3)
    topic.send(range(10, 20), partition=2)

    running = sink.follow(topic.uri, "--start", "latest")
    sink.wait_for_ids(range(9, 20), running)
    broker.grow_topic(topic.name, 4)
    topic.send(range(20, 30), partition=3)
    topic.send(range(30, 40))
    sink.wait_for_ids(range(9, 40), running)
    assert finish(running)[0]["events"] == 30


def test_group_offsets_show_progress_but_do_not_steer(topic, sink):
    topic.store_offsets(f"frazil.{TABLE}", {0: 3, 1: 3})
    topic.send(range(11))
    sink.once(topic.uri)
    assert sink.ids() == list(range(11))
    assert topic.stored_offsets(f"frazil.{TABLE}") == [6, 5]

    topic.send(range(11, 14))
    sink.once(topic.uri, "-X", f"group.id={topic.name}")
    assert topic.stored_offsets(topic.name) == [7, 7]
