"""Filters skip files, and never one that holds a match."""

import datetime as dt
import json
import math
import random
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from pyiceberg import transforms as by

from tests.cli.sql_tables import append, create, create_ids, files_kept_and_skipped, ids
from tests.peers.frazil import Frazil, open_catalog

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "n": pa.int32(),
        "f": pa.float32(),
        "x": pa.float64(),
        "price": pa.decimal128(9, 2),
        "s": pa.string(),
        "bytes": pa.binary(),
        "flag": pa.bool_(),
        "day": pa.date32(),
        "clock": pa.time64("us"),
        "local": pa.timestamp("us"),
        "ts": pa.timestamp("us", "UTC"),
        "key": pa.uuid(),
        "geo": pa.struct({"country": pa.string(), "zone": pa.struct({"n": pa.int64()})}),
    }
)


def row(i):
    """Every column grows with `i`."""
    time = dt.datetime(2020 + i, 1 + i, 1 + i, i)
    return {
        "id": i,
        "n": i * 100,
        "f": i + 0.5,
        "x": i + 0.5,
        "price": Decimal(i * 100) + Decimal("0.25"),
        "s": "abcd"[i] * 3,
        "bytes": bytes([i * 80]),
        "flag": i > 2,
        "day": time.date(),
        "clock": time.time(),
        "local": time,
        "ts": time.replace(tzinfo=dt.UTC),
        "key": uuid.UUID(int=i << 126).bytes,
        "geo": {"country": ["DE", "FR", "US", None][i], "zone": {"n": i}},
    }


@pytest.fixture(scope="module")
def four_files(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("four") / "warehouse"
    # PyIceberg keeps no bounds for nested fields, and those of UUIDs cannot be trusted.
    unbounded = [(name, by.IdentityTransform()) for name in ("geo.country", "geo.zone.n")]
    unbounded.append(("key", by.BucketTransform(1000)))
    table = create(open_catalog(warehouse), "db.t", SCHEMA, unbounded)
    for i in range(4):
        append(table, [row(i)])
    return Frazil(warehouse)


@pytest.mark.parametrize(
    ("condition", "matches"),
    [
        ("id = 2", [2]),
        ("2 > id", [0, 1]),
        ("id in (0, 3, null)", [0, 3]),
        ("id = 0 or s = 'ccc'", [0, 2]),
        ("not (id < 1 or n > 200)", [1, 2]),
        ("n between 50 and 250", [1, 2]),
        ("n not between 50 and 250", [0, 3]),
        ("n > 100.5", [2, 3]),
        ("n > 2.5e2", [3]),
        ("n::bigint = 100 or n = 5000000000 - 4999999800", [1, 2]),
        ("f::double <= 1.5", [0, 1]),
        ("x < 1", [0]),
        ("price >= 200.245", [2, 3]),
        ("s like 'b%'", [1]),
        ("s like 'b_b'", [1]),
        ("starts_with(s, 'cc')", [2]),
        ("bytes > '\\xA0'::blob", [3]),
        ("flag", [3]),
        ("not flag", [0, 1, 2]),
        ("day = '2021-02-02'", [1]),
        ("day < timestamp '2021-02-02 00:00:01'", [0, 1]),
        ("clock >= '02:00'", [2, 3]),
        ("local::date = '2022-03-03'", [2]),
        ("local > timestamptz '2022-03-03 02:00:00Z'", [3]),
        ("ts::date = '2022-03-03'", [2]),
        ("ts::date in ('2020-01-01', '2022-03-03')", [0, 2]),
        ("ts::date > '2022-03-03'", [3]),
        ("ts >= date '2022-03-03'", [2, 3]),
        ("ts < now() - interval 1000 years", []),
        ("key = '80000000-0000-0000-0000-000000000000'", [2]),
        ("geo.country = 'FR'", [1]),
        ("geo.country is null", [3]),
        ("geo.country is not distinct from 'US'", [2]),
        ("geo.zone.n >= 2", [2, 3]),
    ],
)
def test_only_files_that_match_are_kept(four_files, condition, matches):
    source = f"db.t where {condition}"
    assert ids(four_files, source) == matches
    assert files_kept_and_skipped(four_files, f"from {source}") == (len(matches), 4 - len(matches))


@pytest.mark.parametrize(
    ("setting", "condition", "matches"),
    [
        ("timezone = 'America/Los_Angeles'", "ts::date = '2022-03-02'", [2]),
        ("timezone = 'Asia/Tokyo'", "local = timestamptz '2022-03-02 17:00:00Z'", [2]),
        ("timezone = 'UTC'", "s collate nocase = 'BBB'", [1]),
        ("default_collation = 'nocase'", "s in ('BBB', 'Z')", [1]),
        ("default_collation = 'nocase'", "geo.country > 'e'", [1, 2]),
        ("default_collation = 'nocase'", "s between 'B' and 'CCC'", [1, 2]),
        ("timezone = 'UTC'", "n::varchar < '2'", [0, 1]),
        ("timezone = 'UTC'", "price::int = 100", [1]),
        ("timezone = 'UTC'", "try_cast(n as tinyint) is null", [2, 3]),
        ("timezone = 'UTC'", "ts < 'infinity'", [0, 1, 2, 3]),
    ],
)
def test_other_orders_lose_no_match(four_files, setting, condition, matches):
    rows = four_files.sql(f"set {setting}; select id from db.t where {condition}")
    assert [found["id"] for found in rows] == matches


@pytest.mark.parametrize(
    ("column", "transform", "condition"),
    [
        ("s", by.IdentityTransform(), "s = 'bbb'"),
        ("geo.country", by.IdentityTransform(), "geo.country = 'FR'"),
        ("n", by.BucketTransform(1000), "n = 100"),
        ("s", by.BucketTransform(1000), "s in ('bbb', 'zzz')"),
        ("price", by.BucketTransform(1000), "price = 100.25"),
        ("n", by.TruncateTransform(50), "n between 70 and 120"),
        ("s", by.TruncateTransform(2), "s like 'bbb%'"),
        ("day", by.YearTransform(), "day = '2021-02-02'"),
        ("local", by.MonthTransform(), "local::date = '2021-02-02'"),
        ("ts", by.DayTransform(), "ts::date = '2021-02-02'"),
        ("ts", by.HourTransform(), "ts = '2021-02-02 01:00:00'"),
    ],
)
def test_partitions_prune_without_bounds(frazil, catalog, column, transform, condition):
    no_metrics = {"write.metadata.metrics.default": "none"}
    schema = SCHEMA.remove(SCHEMA.get_field_index("key"))
    table = create(catalog, "db.t", schema, [(column, transform)], **no_metrics)
    append(table, [row(i) for i in range(4)])
    assert ids(frazil, f"db.t where {condition}") == [1]
    assert files_kept_and_skipped(frazil, f"from db.t where {condition}") == (1, 3)


def test_a_join_skips_files_by_the_keys_it_finds(frazil, catalog):
    create_ids(catalog, "db.facts", *(range(i, i + 100) for i in range(0, 500, 100)))
    create_ids(catalog, "db.picks", [7, 407])
    query = "select count(*) from db.picks join db.facts using (id)"
    assert frazil.value(query) == 2
    assert files_kept_and_skipped(frazil, query, "db.facts") == (2, 3)


def test_explain_analyze_draws_the_counts(four_files):
    plan = four_files.ok("sql", "explain analyze from db.t where id = 2")
    assert "Files Kept: 1" in plan
    assert "Files Skipped: 3" in plan


TIMES = [dt.datetime(1970, 1, 1) + dt.timedelta(hours=h) for h in (-25, -1e-9, 0, 5, 23, 24, 50)]
TEXTS = ["", "a", "ab", "B", "é", "雪", "a" * 20 + "b", "a" * 20 + "c"]
REALS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 2.0, math.inf, math.nan]
POOLS = {
    "n": [-(2**31), -11, -1, 0, 1, 2, 10, 2**31 - 1],
    "f": REALS,
    "x": REALS,
    "price": [Decimal(text) for text in ("-1.50", "-0.01", "0.00", "0.10", "2.00", "10.00")],
    "s": TEXTS,
    "day": [time.date() for time in TIMES],
    "local": TIMES,
    "ts": [time.replace(tzinfo=dt.UTC) for time in TIMES],
}
NUMBER_LITERALS = ["-11", "-1.5", "0", "0.1", "0.105", "1e-1", "2", "2e0", "10", "5000000000"]
LITERALS = {
    ("n", "n::double", "price", "geo.zone.n"): NUMBER_LITERALS,
    ("f", "x", "f::double"): [*NUMBER_LITERALS, "'nan'::double", "'inf'::float", "-0e0"],
    ("s", "geo.country"): [f"'{text}'" for text in TEXTS],
    ("day", "local", "ts", "local::date", "ts::date", "ts::timestamp"): [
        f"{kind} '{time}'" for kind in ("date", "timestamp", "timestamptz") for time in TIMES
    ],
}


def random_row(rng, i):
    def pick(pool):
        return None if rng.random() < 0.15 else rng.choice(pool)

    geo = {"country": pick(TEXTS), "zone": pick([{"n": pick(POOLS["n"])}])}
    return {"id": i, "geo": pick([geo])} | {name: pick(pool) for name, pool in POOLS.items()}


def random_condition(rng, depth):
    if depth and rng.random() < 0.6:
        left, right = (random_condition(rng, depth - 1) for _ in range(2))
        return rng.choice([f"({left} and {right})", f"({left} or {right})", f"not ({left})"])
    operands, literals = rng.choice(list(LITERALS.items()))
    a, b, c = rng.choices(literals, k=3)
    negation = rng.choice(["", "not"])
    tests = [f"{op} {a}" for op in ("=", "!=", "<", "<=", ">", ">=")]
    tests += [f"is {negation} null", f"is {negation} distinct from {a}"]
    tests += [f"{negation} between {a} and {b}", f"{negation} in ({a}, {b}, {c})"]
    if "s" in operands:
        tests += [f"{negation} like {a} || '%'", f"{negation} like {a} || '_'"]
    return f"({rng.choice(operands)} {rng.choice(tests)})"


@pytest.mark.parametrize(
    ("seed", "zone", "partition_by"),
    [
        (1, "UTC", []),
        (2, "Pacific/Kiritimati", [("ts", by.DayTransform()), ("s", by.TruncateTransform(1))]),
        (3, "America/St_Johns", [("n", by.BucketTransform(3)), ("local", by.HourTransform())]),
        (4, "UTC", [("price", by.TruncateTransform(100)), ("day", by.IdentityTransform())]),
    ],
)
def test_random_filters_agree_with_plain_duckdb(frazil, catalog, seed, zone, partition_by):
    rng = random.Random(seed)
    schema = pa.schema([field for field in SCHEMA if field.name in {"id", "geo", *POOLS}])
    table = create(catalog, "db.t", schema, partition_by)
    rows = [random_row(rng, i) for i in range(36)]
    step = 18 if partition_by else 3
    for start in range(0, len(rows), step):
        append(table, rows[start : start + step])

    plain = duckdb.connect()
    plain.register("given", pa.Table.from_pylist(rows, schema))
    plain.execute(f"create schema db; create table db.t as from given; set timezone = '{zone}'")
    queries = [
        f"select list(id order by id) ids from db.t where {random_condition(rng, 2)}"
        for _ in range(400)
    ]
    script = ";".join([f"set timezone = '{zone}'", *queries])
    answers = frazil.ok("sql", "--format", "jsonl", input=script).splitlines()
    for query, answer in zip(queries, answers, strict=True):
        assert json.loads(answer)["ids"] == plain.execute(query).fetchone()[0], query
