"""Spark reads what Frazil writes."""

from datetime import UTC, datetime, timedelta
from operator import eq

import pytest

from tests.interop.spark_sql import SPARK_LAYOUTS, create, literal, rows, sample_rows, scan
from tests.samples import CODECS, NESTED_EVENTS, ODD_NAMES, bulky_events, ingest, ingest_sample


def manifest_entries(spark, table):
    """What the manifests say of each row's file, and of its column `v`."""
    entries = spark.sql(
        "select id, _partition, record_count, value_counts[2], null_value_counts[2],"
        " nan_value_counts[2], lower_bounds[2], upper_bounds[2]"
        f" from (select id, _partition, _file as file_path from {table})"
        f" join {table}.files using (file_path)"
    )
    return sorted(entries.collect())


@pytest.mark.parametrize("layout", SPARK_LAYOUTS, ids=str)
def test_reads_and_prunes_every_type_and_transform(frazil, spark, catalog, layout):
    sample = layout.sample
    create(spark, catalog, layout, "ns.t")
    ingest_sample(frazil, "ns.t", sample)

    expected = spark.sql(sample_rows(sample)).collect()
    assert sorted(spark.sql("select id, v from ns.t").collect()) == expected
    for value in sample.values:
        found = scan(spark, "ns.t", f"v = {literal(sample, value)}")
        assert found == (sample.ids_where(eq, value), 1)

    create(spark, catalog, layout, "ns.twin")
    spark.sql(f"insert into ns.twin {sample_rows(sample)}")
    assert manifest_entries(spark, "ns.t") == manifest_entries(spark, "ns.twin")


def test_finds_both_zeros(frazil, spark):
    for id, zero in enumerate([-0.0, 0.0]):
        ingest(frazil, "ns.t", [{"id": id, "v": zero}])

    assert [str(row["v"]) for row in rows(spark, "select id, v from ns.t")] == ["-0.0", "0.0"]
    for condition in ["v = 0", "v >= 0", "v <= double('-0.0')"]:
        assert scan(spark, "ns.t", condition) == ([0, 1], 2)


def test_prunes_a_table_that_frazil_partitioned(frazil, spark):
    start = datetime(2026, 9, 1, tzinfo=UTC)
    events = [
        {
            "id": n,
            "ts": start + timedelta(hours=n),
            "geo": {"city": ["Pune", "Paris", "東京"][n % 3]},
        }
        for n in range(72)
    ]
    spec = "day(ts),bucket(4,id),truncate(2,geo.city)"
    ingest(frazil, "ns.t", events, "--time-field", "ts", "--partition-by", spec)

    all_ids, all_files = scan(spark, "ns.t")
    assert all_ids == list(range(72))
    for condition, expected in [
        ("ts >= timestamp '2026-09-03 00:00:00Z'", range(48, 72)),
        ("id = 7", [7]),
        ("geo.city like '東%'", range(2, 72, 3)),
    ]:
        ids, files = scan(spark, "ns.t", condition)
        assert ids == list(expected)
        assert files < all_files / 2


def test_reads_odd_names_as_columns_and_partitions(frazil, spark):
    events = [{"id": n} | dict.fromkeys(ODD_NAMES, f"v{n}") for n in range(2)]
    ingest(frazil, "ns.t", events, "--partition-by", "größe,1st,x-y")

    columns = [f"`{name}`" for name in ODD_NAMES]
    assert rows(spark, f"select id, {', '.join(columns)} from ns.t") == events
    for column in columns:
        assert scan(spark, "ns.t", f"{column} = 'v1'") == ([1], 1)


def test_reads_nested_lists_with_nulls_at_every_level(frazil, spark):
    ingest(frazil, "ns.t", NESTED_EVENTS)
    assert rows(spark, f"select {', '.join(NESTED_EVENTS[0])} from ns.t") == NESTED_EVENTS


def test_reads_maps(frazil, spark):
    spark.sql(
        "create table ns.t (id bigint, names map<string, string>,"
        " paths map<string, array<struct<x: int>>> not null) using iceberg"
    )
    events = [
        {"id": 0, "names": {"a": "b", "": None}, "paths": {"p": [{"x": 1}, None], "q": []}},
        {"id": 1, "names": {}, "paths": {}},
        {"id": 2, "names": None, "paths": {"r": None}},
    ]
    ingest(frazil, "ns.t", events)
    assert rows(spark, "select id, names, paths from ns.t") == events


def test_reads_added_columns_rescued_values_and_dead_letters(frazil, spark):
    ingest(frazil, "ns.t", [{"id": 1, "props": {"price": 2}}])
    lines = '{"id": 2, "props": {"price": "free", "new": true}}\n{"id": oops}\n'
    summary = frazil.json("ingest", "-", "--into", "ns.t", input=lines)

    assert rows(spark, "select id, props.*, _rescued['props.price'] as rescued from ns.t") == [
        {"id": 1, "price": 2, "new": None, "rescued": None},
        {"id": 2, "price": None, "new": True, "rescued": '"free"'},
    ]
    (letter,) = spark.table(summary["dead_letter_table"]).collect()
    assert b'{"id": oops}' in list(letter)


@pytest.mark.parametrize("codec", CODECS)
def test_reads_every_codec(frazil, spark, codec):
    events = bulky_events()
    ingest(frazil, "ns.t", events, "--set", f"write.parquet.compression-codec={codec}")

    # Iceberg has one reader for flat columns, and another for nested ones.
    flat = [name for name in events[0] if name != "steps"]
    for columns in (flat, list(events[0])):
        expected = [{name: event[name] for name in columns} for event in events]
        assert rows(spark, f"select {', '.join(columns)} from ns.t") == expected
