"""Frazil's commits, merged manifests and expiry, in tables that PyIceberg writes too."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from pyiceberg.exceptions import CommitFailedException

MERGE_OFTEN = ["--set", "commit.manifest.min-count-to-merge=2"]
KEEP_TWO = [
    *("--set", "history.expire.max-snapshot-age-ms=0"),
    *("--set", "history.expire.min-snapshots-to-keep=2"),
]


def ingest(frazil, ids, *options):
    events = "".join(json.dumps({"id": id}) + "\n" for id in ids)
    frazil.ok("ingest", "-", "--into", "web.events", *options, input=events)


def append(table, ids):
    table.append(pa.Table.from_pylist([{"id": id} for id in ids], table.schema().as_arrow()))


def ids_in(table, **scan):
    return sorted(table.scan(**scan).to_arrow()["id"].to_pylist())


def reachable(table):
    locations = set()
    for snapshot in table.snapshots():
        locations.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            locations.add(manifest.manifest_path)
            locations |= {e.data_file.file_path for e in manifest.fetch_manifest_entry(table.io)}
    return {Path(location.removeprefix("file://")) for location in locations}


def test_both_append_at_once_while_frazil_merges(frazil, catalog):
    ingest(frazil, [0], *MERGE_OFTEN)
    with ThreadPoolExecutor(3) as pool:
        ingests = [pool.submit(ingest, frazil, [id]) for id in range(1, 40)]
        theirs = list(range(40, 50))
        while theirs:
            with suppress(CommitFailedException):
                append(catalog.load_table("web.events"), theirs[-1:])
                theirs.pop()
        for done in ingests:
            done.result()
    table = catalog.load_table("web.events")
    assert ids_in(table) == list(range(50))
    assert len(table.scan(row_filter="id = 7").plan_files()) == 1
    assert len(table.current_snapshot().manifests(table.io)) < 20
    frazil.ok("check", "web.events")


def test_expiry_deletes_what_pyiceberg_removed_unless_a_tag_keeps_it(frazil, catalog, warehouse):
    ingest(frazil, [1, 2], *MERGE_OFTEN, *KEEP_TWO)
    table = catalog.load_table("web.events")
    tagged = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(tagged, "first").commit()
    ingest(frazil, [3, 4])
    table.refresh().delete("id in (1, 3)")
    for id in range(5, 10):
        ingest(frazil, [id])

    assert len(table.refresh().snapshots()) == 3
    assert ids_in(table) == [2, 4, 5, 6, 7, 8, 9]
    assert ids_in(table, snapshot_id=tagged) == [1, 2]
    on_disk = (warehouse / "web/events").rglob("*")
    assert {path for path in on_disk if path.suffix in (".avro", ".parquet")} == reachable(table)
    frazil.ok("check", "web.events")


def test_a_version_1_table_is_refused_until_it_is_upgraded(frazil, catalog):
    catalog.create_namespace("web")
    schema = pa.schema([("id", pa.int64())])
    table = catalog.create_table("web.events", schema, properties={"format-version": 1})
    append(table, [1])
    refusal = frazil.fails("ingest", "-", "--into", "web.events", input='{"id": 2}\n')
    assert "format version 1" in refusal

    table.transaction().upgrade_table_version(2).commit_transaction()
    ingest(frazil, [2])
    assert ids_in(table.refresh()) == [1, 2]
    assert [file["sequence_number"] for file in frazil.json("files", "web.events")] == [0, 1]
    frazil.ok("check", "web.events")
