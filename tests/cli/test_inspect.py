"""The inspection commands, on tables that PyIceberg made and evolved."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import DayTransform, IdentityTransform
from pyiceberg.types import DoubleType

COMMANDS = ["describe", "history", "files", "partitions", "check"]

SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("ts", pa.timestamp("us")),
        ("country", pa.string()),
        ("items", pa.list_(pa.struct([("sku", pa.string())]))),
    ]
)


def rows(first, day, countries):
    events = [
        {"id": first + i, "ts": datetime(2026, 9, day), "country": country, "items": [{"sku": "a"}]}
        for i, country in enumerate(countries)
    ]
    return pa.Table.from_pylist(events, SCHEMA)


def local(location):
    return Path(location.removeprefix("file://"))


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def events(catalog, request):
    """Three specs, a tag, a delete and two schema changes. It ends with 6 rows in 5 files."""
    catalog.create_namespace("web")
    table = catalog.create_table(
        "web.events", SCHEMA, properties={"format-version": request.param, "owner": "ada"}
    )
    table.append(rows(0, 1, ["US", "DE"]))
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "first").commit()
    with table.update_spec() as spec:
        spec.add_field("ts", DayTransform(), "ts_day")
    table.append(rows(2, 2, ["US", "DE"]))
    with table.update_spec() as spec:
        spec.add_field("country", IdentityTransform())
    table.append(rows(4, 3, ["US", "日本", None]))
    table.delete("id = 0")
    with table.update_schema() as schema:
        schema.add_column("price", DoubleType(), doc="In euros")
        schema.rename_column("id", "event_id")
    return table


def test_a_missing_warehouse_has_no_tables_and_is_not_created(frazil, warehouse):
    done = frazil.run("tables")
    assert (done.returncode, done.stdout) == (0, "")
    assert f"No tables in file://{warehouse}" in done.stderr
    assert frazil.json("tables") == []
    assert "has no tables" in frazil.fails("describe", "web.events")
    assert not warehouse.exists()


def test_tables_lists_namespaces_and_those_inside_them(frazil, catalog):
    for space in ("web", "web.eu", "webshop", "empty"):
        catalog.create_namespace(space)
    for name in ("webshop.orders", "web.eu.clicks", "web.events"):
        catalog.create_table(name, SCHEMA)
    assert frazil.ok("tables") == "web.events\nweb.eu.clicks\nwebshop.orders\n"
    assert frazil.json("tables", "web") == ["web.events", "web.eu.clicks"]
    assert frazil.json("tables", "empty") == []
    assert "did you mean web?" in frazil.fails("tables", "wbe")
    for command in COMMANDS:
        assert "did you mean web.events?" in frazil.fails(command, "web.evnets")
        assert frazil.ok(command, "web.events")
    assert frazil.json("files", "web.events") == []
    assert frazil.json("describe", "web.events")["snapshot_id"] is None


def test_describe(frazil, events):
    with events.update_sort_order() as order:
        order.desc("event_id", IdentityTransform())
    described = frazil.json("describe", "web.events")
    assert described["uuid"] == str(events.metadata.table_uuid)
    assert described["format_version"] == events.format_version
    assert described["metadata_location"] == events.metadata_location
    assert described["snapshot_id"] == events.current_snapshot().snapshot_id
    assert (described["rows"], described["data_files"]) == (6, 5)
    assert described["partitioned_by"].replace(" ", "") == "day(ts),country"
    assert described["sorted_by"] == "event_id desc"
    assert described["properties"] == events.properties
    assert [(column["name"], column["type"]) for column in described["columns"]] == [
        ("event_id", "long"),
        ("ts", "timestamp"),
        ("country", "string"),
        ("items", "list<struct>"),
        ("items.element.sku", "string"),
        ("price", "double"),
    ]
    text = frazil.ok("describe", "web.events")
    for part in ("6 rows in 5 files", "long not null", "In euros", "ada"):
        assert part in text


def test_history_shows_refs_and_what_was_rolled_back(frazil, events):
    ids = [snapshot.snapshot_id for snapshot in events.snapshots()]
    events.manage_snapshots().rollback_to_snapshot(ids[2]).commit()
    history = frazil.json("history", "web.events")
    assert [entry["snapshot_id"] for entry in history] == ids
    assert [entry["operation"] for entry in history] == ["append"] * 3 + ["overwrite"]
    assert [entry["refs"] for entry in history] == [["first"], [], ["main"], []]
    assert [entry["is_current_ancestor"] for entry in history] == [True, True, True, False]
    assert "+1 -2" in frazil.ok("history", "web.events").splitlines()[-1]


def test_files_are_those_that_pyiceberg_plans(frazil, events):
    first = events.snapshot_by_name("first").snapshot_id
    for snapshot_id, options in [
        (None, []),
        (first, ["--snapshot", "first"]),
        (first, ["--snapshot", first]),
    ]:
        planned = [task.file for task in events.scan(snapshot_id=snapshot_id).plan_files()]
        listed = frazil.json("files", "web.events", *options)
        assert sorted((f["path"], f["rows"], f["size_bytes"]) for f in listed) == sorted(
            (f.file_path, f.record_count, f.file_size_in_bytes) for f in planned
        )
    assert "6 rows in 5 files" in frazil.ok("files", "web.events")
    assert "no snapshot, branch or tag 7" in frazil.fails("files", "web.events", "--snapshot", 7)


def test_partitions_cover_every_spec(frazil, events):
    before_delete = ["--snapshot", events.snapshots()[2].snapshot_id]
    listed = frazil.json("partitions", "web.events", *before_delete)
    assert [(entry["partition"], entry["rows"]) for entry in listed] == [
        ({}, 2),
        ({"ts_day": "2026-09-02"}, 2),
        ({"ts_day": "2026-09-03", "country": None}, 1),
        ({"ts_day": "2026-09-03", "country": "US"}, 1),
        ({"ts_day": "2026-09-03", "country": "日本"}, 1),
    ]
    us, japan = frazil.ok("partitions", "web.events", env={"LC_ALL": "C"}).splitlines()[5:7]
    assert len(us) == len(japan) + 2, "each of the two characters is two columns wide"


def test_a_snapshot_may_list_its_manifests_itself(frazil, catalog):
    catalog.create_namespace("web")
    table = catalog.create_table("web.events", SCHEMA, properties={"format-version": 1})
    table.append(rows(0, 1, ["US"]))
    with table.update_spec() as spec:
        spec.add_field("country", IdentityTransform())
    table.append(rows(1, 1, ["DE"]))
    expected = frazil.json("files", "web.events")

    path = local(table.metadata_location)
    metadata = json.loads(path.read_text())
    for entry, snapshot in zip(metadata["snapshots"], table.snapshots(), strict=True):
        entry["manifests"] = [manifest.manifest_path for manifest in snapshot.manifests(table.io)]
        local(entry.pop("manifest-list")).unlink()
    path.write_text(json.dumps(metadata))
    assert frazil.json("files", "web.events") == expected
    frazil.ok("check", "web.events")


def test_check_passes_a_sound_table(frazil, events):
    report = frazil.json("check", "web.events")
    assert (report["problems"], report["snapshots"], report["files"]) == ([], 4, 6)
    assert "no problems" in frazil.ok("check", "web.events")


def problems(frazil, table="web.events"):
    done = frazil.run("check", table, "--json")
    assert done.returncode == 1, done.stderr
    return "\n".join(json.loads(done.stdout)["problems"])


def test_check_lists_every_damaged_file(frazil, events):
    cut, lost = (local(task.file.file_path) for task in list(events.scan().plan_files())[:2])
    (only_in_history,) = events.scan(snapshot_id=events.snapshots()[0].snapshot_id).plan_files()
    old = local(only_in_history.file.file_path)
    cut.write_bytes(cut.read_bytes()[:-1])
    lost.unlink()
    old.unlink()
    found = problems(frazil)
    assert f"{cut} has {cut.stat().st_size} bytes" in found
    assert f"{lost}: No such file" in found
    assert f"{old}: No such file" in found


def test_damaged_metadata_is_named(frazil, events):
    manifest = local(events.current_snapshot().manifests(events.io)[0].manifest_path)
    manifest.write_bytes(manifest.read_bytes()[:-30])
    old_list = local(events.snapshots()[0].manifest_list)
    old_list.write_bytes(b"nonsense")
    found = problems(frazil)
    assert str(manifest) in found
    assert str(old_list) in found
    assert str(manifest) in frazil.fails("files", "web.events")

    local(events.metadata_location).write_text('{"format-version": 2')
    assert events.metadata_location in frazil.fails("describe", "web.events")


def test_check_adds_up_the_summary(frazil, events):
    path = local(events.metadata_location)
    metadata = json.loads(path.read_text())
    metadata["snapshots"][-1]["summary"]["total-records"] = "99"
    path.write_text(json.dumps(metadata))
    assert "total-records = 99, but its manifests add up to 6" in problems(frazil)

    del metadata["snapshots"][-1]["summary"]["total-records"]
    path.write_text(json.dumps(metadata))
    assert frazil.json("describe", "web.events")["rows"] == 6


@pytest.fixture
def imported(catalog, tmp_path):
    """A table over one Parquet file with page checksums, and that file."""
    path = tmp_path / "imported.parquet"
    data = pa.table({"word": ["needle", "thread"]})
    pq.write_table(data, path, compression="none", write_page_checksum=True)
    catalog.create_namespace("web")
    table = catalog.create_table("web.events", data.schema)
    table.add_files([f"file://{path}"])
    return table, path


def test_check_finds_a_file_that_is_listed_twice(frazil, imported):
    table, path = imported
    table.add_files([str(path)])
    assert f"{path} twice" in problems(frazil)


def test_check_finds_a_changed_byte(frazil, imported):
    _, path = imported
    frazil.ok("check", "web.events")
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle", 1))
    assert "checksum" in problems(frazil)


def test_stored_text_cannot_steer_the_terminal(frazil, catalog):
    catalog.create_namespace("web")
    catalog.create_table("web.odd", pa.schema([("a\x1b[2J\n\x9b", pa.string())]))
    assert r"a\x1b[2J\n\xc2\x9b" in frazil.ok("describe", "web.odd")
    assert frazil.json("describe", "web.odd")["columns"][0]["name"] == "a\x1b[2J\n\x9b"


def test_reading_leaves_the_warehouse_untouched(frazil, events, warehouse):
    def state():
        return {path: path.stat().st_mtime_ns for path in [warehouse, *warehouse.rglob("*")]}

    before = state()
    for command in COMMANDS:
        frazil.ok(command, "web.events")
    assert state() == before


def test_a_reader_waits_for_a_writers_lock(frazil, events, warehouse):
    with closing(sqlite3.connect(warehouse / "catalog.db")) as database:
        database.execute("BEGIN EXCLUSIVE")
        reader = frazil.start("tables")
        with pytest.raises(subprocess.TimeoutExpired):
            reader.wait(0.3)
    assert reader.communicate(timeout=60) == ("web.events\n", "")
