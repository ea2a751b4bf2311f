"""Files written under older schemas and specs, or without field ids."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types as t
from pyiceberg.transforms import BucketTransform, IdentityTransform

from tests.cli.sql_tables import (
    append,
    create,
    create_ids,
    files_kept_and_skipped,
    ids,
    map_names,
    register,
)

POINT = pa.struct({"x": pa.int32(), "y": pa.int32(), "gone": pa.string()})


def test_top_level_columns_follow_their_ids(frazil, catalog):
    table = create(catalog, "db.t", pa.schema(dict.fromkeys("abc", pa.int64())))
    append(table, [{"a": 1, "b": 2, "c": 3}])
    table.update_schema().rename_column("a", "old").delete_column("c").commit()
    table.update_schema().rename_column("b", "a").add_column("c", t.StringType()).commit()
    table.update_schema().move_first("c").commit()
    append(table, [{"c": "new", "old": 4, "a": 5}])

    assert frazil.ok("sql", "from db.t", "--format", "csv") == "c,old,a\n,1,2\nnew,4,5\n"
    assert frazil.value("select a from db.t where c is null") == 2
    assert frazil.value("select a from db.t where upper(c) = 'NEW'") == 5
    assert frazil.value("select a from db.t where length(c) is null") == 2


@pytest.mark.parametrize(
    ("kind", "path", "wrap", "as_json", "first"),
    [
        (POINT, "c", lambda p: p, lambda p: p, "c"),
        (pa.struct({"p": POINT}), "c.p", lambda p: {"p": p}, lambda p: {"p": p}, "c.p"),
        (pa.list_(POINT), "c.element", lambda p: [p, None], lambda p: [p, None], "c[1]"),
        (
            pa.map_(pa.string(), POINT),
            "c.value",
            lambda p: [("k", p)],
            lambda p: {"k": p},
            "c['k']",
        ),
    ],
    ids=["struct", "deeper", "list", "map"],
)
def test_nested_fields_follow_their_ids(frazil, catalog, kind, path, wrap, as_json, first):
    table = create(catalog, "db.t", pa.schema({"id": pa.int64(), "c": kind}))
    append(table, [{"id": 1, "c": wrap({"x": 1, "y": 2, "gone": "old"})}, {"id": 2}])
    table.update_schema().rename_column(f"{path}.x", "z").delete_column(f"{path}.gone").commit()
    table.update_schema().rename_column(f"{path}.y", "x").commit()
    with table.update_schema() as schema:
        schema.add_column((*path.split("."), "gone"), t.StringType())
        schema.update_column(f"{path}.z", t.LongType())
    table.update_schema().move_first(f"{path}.x").commit()
    new = {"x": 3, "z": 2**40, "gone": "new"}
    append(table, [{"id": 3, "c": wrap(new)}])

    assert [row["c"] for row in frazil.sql("from db.t where id != 2")] == [
        as_json({"x": 2, "z": 1, "gone": None}),
        as_json(new),
    ]
    assert frazil.value(f"select list({first}.gone order by id) from db.t") == [None, None, "new"]
    assert ids(frazil, f"db.t where {first}.x = 2") == [1]
    assert ids(frazil, f"db.t where {first}.z < 5000000000") == [1]
    assert ids(frazil, f"db.t where {first}.gone is null") == [1, 2]
    assert ids(frazil, f"db.t where {first}.gone is null and {first} is not null") == [1]


@pytest.mark.parametrize(("kind", "value"), [(pa.int64(), 1), (pa.list_(pa.int64()), [1, 2])])
def test_a_struct_that_lost_all_its_fields_keeps_its_nulls(frazil, catalog, kind, value):
    table = create(catalog, "db.t", pa.schema({"s": pa.struct({"old": kind})}))
    append(table, [{"s": {"old": value}}, {"s": None}, {"s": {"old": None}}])
    table.update_schema().add_column(("s", "new"), t.LongType()).commit()
    table.update_schema().delete_column("s.old").commit()
    assert [row["s"] for row in frazil.sql("from db.t")] == [{"new": None}, None, {"new": None}]


def test_added_nested_fields_are_null_in_long_files(frazil, catalog):
    item = pa.struct({"a": pa.int64()})
    table = create(catalog, "db.t", pa.schema({"s": item, "l": pa.list_(item)}))
    append(table, [{"s": {"a": i}, "l": [{"a": i}] * (i % 5)} for i in range(9000)])
    inner = t.StructType(t.NestedField(1, "tags", t.ListType(2, t.StringType(), False)))
    with table.update_schema() as schema:
        schema.add_column(("s", "b"), inner).add_column(("l", "element", "b"), inner)
    assert frazil.sql("from db.t where s.a % 7 != 0") == [
        {"s": {"a": i, "b": None}, "l": [{"a": i, "b": None}] * (i % 5)}
        for i in range(9000)
        if i % 7
    ]


def test_filters_see_promoted_values(frazil, catalog):
    schema = pa.schema({"id": pa.int32(), "f": pa.float32(), "d": pa.decimal128(4, 2)})
    table = create(catalog, "db.t", schema)
    append(table, [{"id": i, "f": i / 10, "d": Decimal(i) / 4} for i in range(5000) if i < 400])
    with table.update_schema() as change:
        change.update_column("id", t.LongType()).update_column("f", t.DoubleType())
        change.update_column("d", t.DecimalType(30, 2))

    # As a float, 0.1 is a little more than it is as a double.
    assert ids(frazil, "db.t where f > 0.1::double and id < 3") == [1, 2]
    assert ids(frazil, "db.t where d = 0.75 and id < 5000000000") == [3]
    assert ids(frazil, "db.t semi join (select range * 133 k from range(3)) on id = k") == [
        0,
        133,
        266,
    ]


def test_run_time_filters_meet_promoted_and_missing_columns(frazil, catalog):
    table = create(catalog, "db.t", pa.schema({"id": pa.int32()}))
    table.append(pa.table({"id": pa.array(range(300_000), pa.int32())}))
    table.update_schema().update_column("id", t.LongType()).add_column("n", t.LongType()).commit()
    append(table, [{"id": -1, "n": 100}])

    keys = "(select range * 100 k from range(2000) where range % 2 = 1)"
    assert frazil.value(f"select count(*) from db.t join {keys} on id = k") == 1000
    assert frazil.value(f"select id from db.t join {keys} on n = k") == -1
    assert frazil.value("select id from db.t order by n nulls first, id desc limit 1") == 299_999
    assert frazil.value("select id from db.t order by n desc limit 1") == -1


def test_each_file_is_pruned_by_its_own_spec(frazil, catalog):
    table = create_ids(catalog, "db.t", [1, 100])
    table.update_spec().add_field("id", IdentityTransform(), "by_id").commit()
    append(table, [{"id": 2}, {"id": 3}])
    table.update_spec().remove_field("by_id").add_field("id", BucketTransform(64)).commit()
    append(table, [{"id": 3}, {"id": 4}])
    assert ids(frazil, "db.t where id = 3") == [3, 3]
    assert files_kept_and_skipped(frazil, "from db.t where id = 3") == (3, 2)


def test_files_without_ids_need_a_name_mapping(frazil, catalog, tmp_path):
    rows = pa.Table.from_pylist([{"id": 1, "s": {"a": 2}, "l": [{"b": 3}], "extra": 4}])
    pq.write_table(rows, tmp_path / "plain.parquet")
    table = create(catalog, "db.t", rows.drop_columns("extra").schema)
    register(table, tmp_path / "plain.parquet")
    assert "schema.name-mapping.default" in frazil.fails("sql", "from db.t")

    map_names(table)
    with table.update_schema() as schema:
        schema.rename_column("id", "key").rename_column("s.a", "x")
        schema.rename_column("l.element.b", "y")
    assert frazil.sql("from db.t") == [{"key": 1, "s": {"x": 2}, "l": [{"y": 3}]}]

    table.transaction().set_properties({"schema.name-mapping.default": "{"}).commit_transaction()
    assert "not a valid name mapping" in frazil.fails("sql", "from db.t")


def test_partition_columns_come_from_the_manifest_not_the_path(frazil, catalog, tmp_path):
    kinds = {"city": pa.string(), "day": pa.date32(), "price": pa.decimal128(20, 2)}
    by_identity = [(name, IdentityTransform()) for name in kinds]
    table = create(catalog, "db.t", pa.schema({"id": pa.int64()} | kinds), by_identity)
    map_names(table)
    day = (dt.date(2026, 9, 1) - dt.date(1970, 1, 1)).days
    folder = tmp_path / "city=Wrong" / "id=9"
    folder.mkdir(parents=True)
    # As patterns, these names would match each other.
    for i, name, partition in (
        (1, "[*].parquet", ("Oslo", day, Decimal("-1.50"))),
        (2, "*.parquet", (None, None, None)),
    ):
        pq.write_table(pa.table({"id": [i]}), folder / name)
        register(table, folder / name, partition)

    assert frazil.sql("from db.t") == [
        {"id": 1, "city": "Oslo", "day": "2026-09-01", "price": -1.5},
        {"id": 2, "city": None, "day": None, "price": None},
    ]
    assert ids(frazil, "db.t where lower(city) = 'oslo'") == [1]
    assert ids(frazil, "db.t where city is null") == [2]
    assert frazil.value("select count(city) from db.t") == 1


def test_other_writers_encodings_of_a_type(frazil, catalog, tmp_path):
    time = dt.datetime(1969, 12, 31, 23, 59, 59, 999999)
    rows = [{"id": 1, "s": b"text", "ts": time, "log": [time]}, {"id": 2}]
    stored = {"id": pa.int8(), "s": pa.binary(), "ts": pa.timestamp("us")}
    stored["log"] = pa.list_(pa.timestamp("us"))
    wanted = stored | {"id": pa.int64(), "s": pa.string(), "ts": pa.timestamp("us", "UTC")}
    table = create(catalog, "db.t", pa.schema(wanted))
    map_names(table)
    for int96 in (False, True):
        path = tmp_path / f"{int96}.parquet"
        contents = pa.Table.from_pylist(rows, pa.schema(stored))
        pq.write_table(contents, path, use_deprecated_int96_timestamps=int96)
        register(table, path)

    # Neither kind of timestamp moves with the session's zone.
    query = "set timezone = 'Asia/Tokyo'; from db.t where ts < '1970-01-01 00:00:00Z'"
    text = time.isoformat()
    assert frazil.sql(query) == [{"id": 1, "s": "text", "ts": f"{text}Z", "log": [text]}] * 2
