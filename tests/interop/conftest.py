"""Fixtures for the tests with real peers."""

import uuid

import pytest

from tests.interop.kafka_support import Sink, Topic
from tests.peers.kafka import running_broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One Kafka broker for all tests. A test that stops it starts it again."""
    with running_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def topic(broker):
    """A topic of the test's own, with two partitions."""
    return Topic(broker, f"topic-{uuid.uuid4().hex[:8]}").create()


@pytest.fixture
def sink(frazil, catalog):
    return Sink(frazil, catalog)
