"""Real, untidy JSON: the npm package vega-datasets."""

import json
import tarfile
from datetime import UTC, datetime

import pytest

from scripts.layout import DEPS, ensure
from tests.peers.frazil import write_events
from tests.peers.programs import run_npm

PACKAGE = "vega-datasets@3.3.1"


@pytest.fixture(scope="module")
def datasets():
    def fetch(folder):
        folder.mkdir()
        run_npm("pack", "--ignore-scripts", PACKAGE, cwd=folder)
        (tarball,) = folder.glob("*.tgz")
        with tarfile.open(tarball) as archive:
            archive.extractall(folder, filter="data")
        tarball.unlink()

    return ensure(DEPS / "vega-datasets", PACKAGE, fetch) / "package/data"


def record_arrays(value):
    """The document if it is an array of objects, else each such array under its keys."""
    if isinstance(value, dict):
        for member in value.values():
            yield from record_arrays(member)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield value


def is_empty(value):
    """Whether there is nothing but nulls, [] and {} in it. Such a value gets no column."""
    if isinstance(value, dict | list):
        return all(map(is_empty, value.values() if isinstance(value, dict) else value))
    return value is None


def assert_kept(original, stored, rescued, path=""):
    """Each part of `original` is in `stored`, or else in `rescued`, from which it is taken."""
    if (text := rescued.pop(path.removeprefix("."), None)) is not None:
        assert (json.loads(text), stored) == (original, None), path
    elif stored is None:
        assert is_empty(original), path
    elif isinstance(original, dict):
        for key, member in original.items():
            assert_kept(member, stored.get(key), rescued, f"{path}.{key}")
        assert all(stored[key] is None for key in stored.keys() - original.keys()), path
    elif isinstance(original, list):
        for index, (item, stored_item) in enumerate(zip(original, stored, strict=True)):
            assert_kept(item, stored_item, rescued, f"{path}[{index}]")
    elif isinstance(stored, datetime):
        assert stored == datetime.fromisoformat(original), path
    else:
        assert (stored, isinstance(stored, bool)) == (original, isinstance(original, bool)), path


def test_every_value_is_in_its_column_or_rescued(frazil, catalog, datasets, tmp_path, subtests):
    arrays = 0
    for file in sorted(datasets.glob("*.json")):
        document = json.loads(file.read_bytes())
        for records in record_arrays(document):
            arrays += 1
            name = f"vega.t{arrays}"
            with subtests.test(file.name):
                whole = records is document
                source = file if whole else write_events(tmp_path / f"{name}.jsonl", records)
                # One thread keeps the rows in order, as most of these have no key.
                summary = frazil.json("--threads", 1, "ingest", source, "--into", name)
                assert (summary["events"], summary["dead_letters"]) == (len(records), 0)

                rows = catalog.load_table(name).scan().to_arrow().to_pylist()
                rescues = [dict(row.pop("_rescued", None) or []) for row in rows]
                assert sum(map(len, rescues)) == summary["rescued_values"]
                for record, row, rescued in zip(records, rows, rescues, strict=True):
                    assert_kept(record, row, rescued)
                    assert rescued == {}
    assert arrays == 45


def test_flight_times_partition_the_table(frazil, catalog, datasets):
    file = datasets / "flights-2k.json"
    times = [
        datetime.strptime(flight["date"], "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
        for flight in json.loads(file.read_bytes())
    ]
    frazil.ok("ingest", file, "--into", "vega.flights", "--time-field", "date")

    scan = catalog.load_table("vega.flights").scan()
    assert sorted(scan.to_arrow()["date"].to_pylist()) == sorted(times)
    assert len(scan.plan_files()) == len({moment.date() for moment in times})
