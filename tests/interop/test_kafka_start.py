"""Where a topic's first ingest begins, and what happens when records are missing."""

import signal
from datetime import UTC, datetime

import pytest

from tests.interop.kafka_support import TABLE, Topic, failure, finish
from tests.peers.kafka import wait_for

NOON_MS = int(datetime(2020, 9, 1, 12, tzinfo=UTC).timestamp() * 1000)


def test_earliest_takes_what_retention_has_left(topic, sink):
    topic.send(range(10), partition=0)
    topic.delete_below(4)
    sink.once(topic.uri, "--start", "earliest")
    assert sink.ids() == list(range(4, 10))


def test_latest_is_pinned_even_if_nothing_came(topic, sink):
    sink.create_from_file([9])
    topic.send(range(10))
    assert sink.once(topic.uri, "--start", "latest")["events"] == 0
    topic.send(range(10, 20))
    assert "--start is ignored" in sink.warnings(topic.uri, "--start", "latest")
    assert sink.ids() == list(range(9, 20))


def test_latest_is_pinned_before_there_is_a_table(topic, sink):
    topic.send(range(10))
    assert sink.once(topic.uri, "--start", "latest")["events"] == 0
    topic.send(range(10, 20))
    sink.once(topic.uri)
    assert sink.ids() == list(range(10, 20))


def test_latest_is_pinned_through_a_kill_and_a_refusal(frazil, topic, sink):
    topic.send(range(10))
    command = ("ingest", topic.uri, "--into", TABLE, "--start", "latest")
    killed = frazil.start(*command)
    pins = frazil.warehouse / "_frazil/starts"
    wait_for("the pin", lambda: any(path.stat().st_size for path in pins.glob("*")))
    killed.kill()
    topic.send(range(10, 20))
    assert "no record has a time" in frazil.fails(*command, "--time-field", "tz", code=2)
    sink.once(topic.uri, "--start", "latest")
    assert sink.ids() == list(range(10, 20))
    assert not list(pins.iterdir())


def test_latest_still_takes_an_open_transaction(topic, sink):
    sink.create_from_file([9])
    topic.send(range(10))
    producer = topic.transactional_producer()
    producer.begin_transaction()
    topic.send(range(10, 20), producer)
    sink.once(topic.uri, "--start", "latest")
    producer.commit_transaction()
    sink.wait_for_ids(range(9, 20), sink.follow(topic.uri))


@pytest.mark.parametrize("time", ["2020-09-01T14:00:05+02:00", str(NOON_MS + 5000)])
def test_a_time(topic, sink, time):
    producer = topic.producer()
    for second in range(10):
        topic.send([second], producer, partition=0, timestamp=NOON_MS + 1000 * second)
    topic.send([100], producer, partition=1, timestamp=NOON_MS)
    sink.once(topic.uri, "--start", time)
    topic.send([101], producer, partition=1)
    sink.once(topic.uri)
    assert sink.ids() == [5, 6, 7, 8, 9, 101]


def test_offsets_in_the_middle_of_a_batch(topic, sink):
    topic.send(range(10), topic.producer({"compression.type": "zstd", "linger.ms": 100}))
    sink.once(topic.uri, "--start", "0:3,1:5")
    assert sink.ids() == [6, 8]


def test_offsets_of_several_topics(broker, topic, sink):
    other = Topic(broker, f"{topic.name}-b").create(1)
    topic.send(range(4))
    other.send(range(10, 14))
    assert "names each" in sink.fails(topic.uri, other.uri, "--start", "0:1,1:1", code=2)
    sink.once(
        topic.uri, other.uri, "--start", f"{topic.name}/0:1,{topic.name}/1:2,{other.name}/0:3"
    )
    assert sink.ids() == [2, 13]


def test_a_start_that_cannot_be_meant_is_refused(topic, sink):
    topic.send(range(10))
    topic.delete_below(2)
    for start, cause in {
        "0:2": f"no offset for {topic.name}/1",
        "0:2,1:0,2:0": "partition 2",
        "0:2,1:6": "0 to 5",
        "0:1,1:0": "2 to 5",
        "0:2,0:3,1:0": "twice",
        "other/0:2": "'other'",
        "120": "0:120,1:98",
        "oldest": "earliest",
        "group:": "group:NAME",
        "group:misspelt": "'misspelt' has no offsets",
        "2999-01-01": "future",
        "01/02/2020": "month",
    }.items():
        assert cause in sink.fails(topic.uri, "--start", start, code=2)
    assert not sink.catalog.table_exists(TABLE)


def test_a_hand_over_from_a_group_leaves_no_gap_and_no_duplicate(topic, sink):
    topic.send(range(20))
    sink.create_from_file(range(7))
    topic.store_offsets(topic.name, {0: 4, 1: 3})

    refusal = sink.fails(topic.uri, code=2)
    assert all(choice in refusal for choice in ("--start", "group:NAME", "earliest", "latest"))

    old_pipeline = topic.consumer(topic.name)
    old_pipeline.subscribe([topic.name])
    wait_for("the group to form", lambda: old_pipeline.poll(0.1))
    assert "1 active member" in sink.fails(topic.uri, "--start", f"group:{topic.name}", code=2)
    old_pipeline.close()

    sink.once(topic.uri, "--start", f"group:{topic.name}")
    assert sink.ids() == list(range(20))


def test_a_partition_without_a_group_offset_is_taken_only_if_it_is_empty(broker, topic, sink):
    other = Topic(broker, f"{topic.name}-b").create()
    for each in (topic, other):
        each.send(range(5), partition=0)
        each.store_offsets(topic.name, {0: 3})
    other.send([9], partition=1)

    start = ("--start", f"group:{topic.name}")
    assert f"no offset for {other.name}/1" in sink.fails(other.uri, *start, code=2)
    sink.once(topic.uri, *start)
    assert sink.ids() == [3, 4]


def test_a_group_that_retention_has_passed_is_a_gap(topic, sink):
    topic.send(range(10), partition=0)
    topic.store_offsets(topic.name, {0: 3, 1: 0})
    topic.delete_below(8)
    assert "offsets 3 to 7" in sink.fails(topic.uri, "--start", f"group:{topic.name}")


def test_a_retention_gap_stops_ingest_until_it_is_accepted(topic, sink):
    topic.send(range(10), partition=0)
    sink.once(topic.uri)
    topic.send(range(10, 30), partition=0)
    topic.delete_below(25)

    message = sink.fails(topic.uri)
    assert f"offsets 10 to 24 of {topic.name}/0" in message
    assert "--accept-gap" in message
    assert sink.ids() == list(range(10))

    sink.once(topic.uri, "--accept-gap")
    sink.once(topic.uri)
    assert sink.ids() == [*range(10), *range(25, 30)]
    (gap,) = sink.dead_letters()
    assert (gap["source"], gap["position"]) == (f"{topic.name}/0", 10)
    assert "10 to 24" in gap["reason"]


def overtake(topic, running):
    """Lets retention pass a paused ingest. A fetch that was waiting may still bring event 10."""
    running.send_signal(signal.SIGSTOP)
    topic.send([10], partition=0)
    topic.send(range(11, 30), partition=0)
    topic.delete_below(25)
    running.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("accept", [False, True])
def test_a_retention_gap_while_running(topic, sink, accept):
    topic.send(range(10), partition=0)
    # A fetch of one byte brings one batch, however late the broker answers it.
    options = ["-X", "max.partition.fetch.bytes=1", *["--accept-gap"] * accept]
    running = sink.follow(topic.uri, *options)
    sink.wait_for_ids(range(10), running)
    overtake(topic, running)

    if accept:
        wait_for("the last row", lambda: 29 in sink.ids())
        finish(running)
    else:
        assert "to 24" in failure(running)
        sink.once(topic.uri, "--accept-gap")
    (gap,) = sink.dead_letters()
    assert sink.ids() == [*range(gap["position"]), *range(25, 30)]


@pytest.mark.parametrize("count", [4, 40], ids=["shorter", "longer"])
def test_a_topic_created_again_stops_ingest_until_that_is_accepted(broker, topic, sink, count):
    topic.send(range(10))
    sink.once(topic.uri)
    topic.create_again(partitions=1)
    topic.send(range(100, 100 + count))

    message = sink.fails(topic.uri)
    assert all(part in message for part in ("created again", "offset 5", "--accept-gap"))
    sink.once(topic.uri, "--accept-gap")
    assert [gap["position"] for gap in sink.dead_letters()] == [5, 5]

    # The old topic's second partition must not haunt the new one's.
    broker.grow_topic(topic.name, 2)
    topic.send([200], partition=1)
    sink.once(topic.uri)
    assert sink.ids() == [*range(10), *range(100, 100 + count), 200]


@pytest.mark.parametrize("accept", [False, True])
def test_a_topic_created_again_while_running(topic, sink, accept):
    topic.send(range(10))
    running = sink.follow(topic.uri, *["--accept-gap"] * accept)
    sink.wait_for_ids(range(10), running)
    # It wakes to a topic in which its old offsets are valid.
    running.send_signal(signal.SIGSTOP)
    topic.create_again()
    topic.send(range(100, 140))
    running.send_signal(signal.SIGCONT)

    if accept:
        sink.wait_for_ids([*range(10), *range(100, 140)], running)
        assert finish(running)[0]["events"] == 50
        assert len(sink.dead_letters()) == 2
    else:
        assert "created again" in failure(running)
        assert sink.ids() == list(range(10))
