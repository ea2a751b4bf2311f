"""Fixtures for the whole-program tests."""

import pytest

from tests.peers.frazil import Frazil, open_catalog


@pytest.fixture
def warehouse(tmp_path):
    """The test's warehouse folder, which does not exist yet."""
    return tmp_path / "warehouse"


@pytest.fixture
def frazil(warehouse):
    """The program on that warehouse: see `Frazil` for `ok`, `fails`, `json`, `sql` and `start`."""
    program = Frazil(warehouse)
    yield program
    program.close()


@pytest.fixture
def catalog(warehouse):
    """PyIceberg on that warehouse."""
    opened = open_catalog(warehouse)
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def spark_jvm():
    # Imported late, as `make test` does not install Spark.
    from tests.peers.spark import running_spark

    with running_spark() as session:
        yield session


@pytest.fixture
def spark(spark_jvm, warehouse):
    """Spark on that warehouse."""
    from tests.peers.spark import on_warehouse

    return on_warehouse(spark_jvm, warehouse)
