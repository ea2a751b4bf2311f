"""What ingest makes of JSON values. PyIceberg reads the result."""

import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest


@pytest.fixture
def ingest(frazil):
    def run(records, *options):
        lines = (r if isinstance(r, str) else json.dumps(r) for r in records)
        return frazil.json(
            "ingest", "-", "--into", "web.t", *options, input="\n".join(lines) + "\n"
        )

    return run


@pytest.fixture
def rows(catalog):
    def read(table="web.t"):
        found = catalog.load_table(table).scan().to_arrow().to_pylist()
        return [{k: v for k, v in row.items() if v is not None} for row in found]

    return read


def column_types(catalog):
    return {f.name: str(f.field_type) for f in catalog.load_table("web.t").schema().fields}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "2"], "long"),
        (["1", "2.5"], "double"),
        (["1", "9223372036854775808"], "decimal(38, 0)"),
        (["1.0", "9007199254740993", "9007199254740995"], "long"),
        (["true"], "boolean"),
        (["1", '"a"', '"b"'], "string"),
        (['"2026-09-01T10:00:00.260514+00:00"', '"2026-09-01 10:00:00+08"'], "timestamptz"),
        (['"2026-09-01T10:00:00Z"', '"2026-09-01T10:00:00"'], "string"),
        (["null", "[]", "[[],[1.5]]"], "list<list<double>>"),
        ([json.dumps({f"u{n}": n for n in range(201)})], "map<string, long>"),
    ],
)
def test_a_new_column_is_inferred_from_its_whole_first_batch(ingest, catalog, values, expected):
    ingest([f'{{"v":{value}}}' for value in values])
    assert column_types(catalog) == {"v": expected, "_rescued": "map<string, string>"}


def test_a_value_that_does_not_fit_is_rescued_with_its_path_and_text(ingest, rows):
    ingest([{"n": 1, "s": "a", "props": {"price": 1}, "items": [{"q": 1}]}])
    summary = ingest(
        [
            '{"n": 2.50 ,"s":7,"props":{"price":"9"},"items":[{"q":2.0},{"q":{"a": [1]}},true]}',
            r'{"n":18446744073709551616,"s":"\ud800","props":[],"items":[]}',
        ]
    )
    assert summary["rescued_values"] == 8
    later = sorted((row for row in rows() if "_rescued" in row), key=len)
    assert later[0] == {
        "items": [],
        "_rescued": [("n", "18446744073709551616"), ("s", r'"\ud800"'), ("props", "[]")],
    }
    assert later[1]["items"] == [{"q": 2}, {"q": None}, None]
    assert dict(later[1]["_rescued"]) == {
        "n": "2.50",
        "s": "7",
        "props.price": '"9"',
        "items[1].q": '{"a": [1]}',
        "items[2]": "true",
    }


def test_keys_that_differ_in_case_share_a_column_and_repeats_are_rescued(ingest, rows):
    ingest(['{"II":1,"É":1}', '{"ii":2,"é":2}', r'{"\u0049I":3,"ii":4,"ii":5}'])
    assert rows() == [
        {"II": 1, "É": 1},
        {"II": 2, "É": 2},
        {"II": 3, "_rescued": [("ii", "4"), ("ii#2", "5")]},
    ]


def test_empty_values_make_no_column_until_one_has_content(ingest, catalog, rows):
    summary = ingest([{"id": 1, "a": None, "b": [], "c": {}, "d": {"e": None}}])
    assert (summary["empty_values"], list(column_types(catalog))) == (4, ["id", "_rescued"])
    ingest([{"id": 2, "c": {"x": 1}}, {"id": 3, "c": {}}, {"id": 4, "c": {"y": "z"}}])
    assert {row["id"]: row.get("c") for row in rows()} == {
        1: None,
        2: {"x": 1, "y": None},
        3: {"x": None, "y": None},
        4: {"x": None, "y": "z"},
    }


def test_awkward_keys_get_names_of_their_own(ingest, rows):
    record = {"a.b": 1, "a_b": 2, "a": {"b": 3}, "": 4, "_rescued": 5, "東 京": 6, 'q"\\': 7}
    ingest([record | {"ts": 0}], "--time-field", "ts")
    ingest([record | {"ts": 0, "ts_day": 8}])
    expected = {"a_b_2": 1, "a_b": 2, "a": {"b": 3}, "_": 4, "_rescued_2": 5, "東 京": 6, 'q"\\': 7}
    expected["ts"] = datetime(1970, 1, 1, tzinfo=UTC)
    assert sorted(rows(), key=len) == [expected, expected | {"ts_day_2": 8}]


def test_past_the_limits_of_width_and_depth_values_are_rescued(ingest, rows):
    deep = 1
    for _ in range(17):
        deep = {"d": deep}
    summary = ingest([{"deep": deep} | {f"k{n}": n for n in range(1010)}])
    (row,) = rows()
    kept = {key: json.loads(text) for key, text in row.pop("_rescued")}
    assert summary["rescued_values"] == len(kept) == 11
    assert row | kept == {"deep": deep} | {f"k{n}": n for n in range(1010)}


def test_a_column_that_appears_late_in_a_large_file_is_added(frazil, tmp_path):
    with (tmp_path / "in").open("w") as file:
        for n in range(150_000):
            late = {"late": {"n": n}} if n >= 140_000 else {}
            file.write(json.dumps({"id": n, "pad": f"{n:0100}"} | late) + "\n")
    frazil.ok("ingest", "in", "--into", "web.t", "--memory", "8MB")
    assert frazil.sql(
        "select count(*) n, count(late) late, bool_and(late.n = id) ok from web.t"
    ) == [{"n": 150_000, "late": 10_000, "ok": True}]


def test_a_record_that_cannot_be_parsed_is_a_dead_letter(frazil, tmp_path, rows):
    bad = {
        b'{"ts":1,"a":': "invalid JSON",
        b'{"ts":1,"junk":tru}': "invalid JSON",
        b'{"ts":1,"a":"\xff"}': "not valid UTF-8",
        b"[1,2]": "not a JSON object",
        b'{"id":1}': "'ts' is missing",
        b'{"ts":"soon"}': "\"soon\" of the time field 'ts' is not a time",
    }
    text = b"".join(b'{"ts":%d}\n%s\n' % (n, line) for n, line in enumerate(bad))
    (tmp_path / "in").write_bytes(text)
    output = frazil.ok("ingest", "in", "--into", "web.t", "--time-field", "ts")
    assert "Ingested 6 events" in output and "6 dead letters went to web.t_dead_letters" in output
    letters = rows("web.t_dead_letters")
    assert [(each["bytes"], each["position"]) for each in letters] == [
        (line, text.index(line)) for line in bad
    ]
    assert all(bad[each["bytes"]] in each["reason"] for each in letters)
    assert {each["source"] for each in letters} == {str(tmp_path / "in")}


def test_a_time_field_may_be_nested_and_spelled_in_any_clear_way(ingest, catalog, rows):
    spellings = ["2001/01/31 00:47", "Jan 31 2001 00:47 GMT", 980902020, 980902020000.0]
    summary = ingest([{"Meta": {"at": each}} for each in spellings], "--time-field", "meta.at")
    assert summary["dead_letters"] == summary["rescued_values"] == 0
    assert rows() == [{"Meta": {"at": datetime(2001, 1, 31, 0, 47, tzinfo=UTC)}}] * 4
    assert str(catalog.load_table("web.t").spec().fields[0].transform) == "day"


def test_digits_below_a_microsecond_are_rescued_beside_the_time(ingest, rows):
    ingest([{"ts": "2026-09-01T00:00:00.123456789Z"}], "--time-field", "ts")
    assert rows() == [
        {
            "ts": datetime(2026, 9, 1, 0, 0, 0, 123456, tzinfo=UTC),
            "_rescued": [("ts", '"2026-09-01T00:00:00.123456789Z"')],
        }
    ]


def test_another_engines_table_changes_only_where_it_must(ingest, catalog, rows):
    catalog.create_namespace("web")
    schema = pa.schema([pa.field("id", pa.int32(), False), ("Price", pa.decimal128(9, 2))])
    table = catalog.create_table("web.t", schema)
    assert ingest([{"price": 1.5, "id": 1}, {"price": 2}])["dead_letters"] == 1
    assert "required column id" in rows("web.t_dead_letters")[0]["reason"]
    assert table.refresh().schema().column_names == ["id", "Price"]
    assert not any(key.startswith(("history", "write.metadata")) for key in table.properties)
    ingest([{"price": 1.555, "id": 2}])
    assert sorted(rows(), key=lambda row: row["id"]) == [
        {"id": 1, "Price": Decimal("1.50")},
        {"id": 2, "_rescued": [("price", "1.555")]},
    ]


def test_an_exact_name_wins_over_one_in_another_case(ingest, catalog, rows):
    catalog.create_namespace("web")
    catalog.create_table(
        "web.t", pa.schema([(name, pa.int64()) for name in "ID a b c d id".split()])
    )
    ingest([{"id": 3}, {"id": 4, "ID": 5}])
    assert rows() == [{"id": 3}, {"ID": 5, "id": 4}]


def random_maker(rng, depth):
    """Values of one shape, with nulls, gaps and the odd value of another kind."""
    kind = rng.choice(["struct", "struct", "list", "leaf"] if depth < 4 else ["leaf"])
    if kind == "struct" or depth == 0:
        members = {f"k{n}": random_maker(rng, depth + 1) for n in range(rng.randint(1, 4))}

        def usual():
            keys = rng.sample(list(members), len(members)) if rng.random() < 0.1 else members
            return {key: members[key]() for key in keys if rng.random() < 0.8}
    elif kind == "list":
        element = random_maker(rng, depth + 1)

        def usual():
            return [element() for _ in range(rng.randint(0, 3))]
    else:
        spread = rng.choice([1, 3, 300, 2**62])
        usual = rng.choice(
            [
                lambda: rng.randint(-spread, spread),
                lambda: rng.randint(0, spread) / 7,
                lambda: rng.random() < 0.5,
                lambda: f'{rng.randint(0, spread)}\n"é😀'[: rng.choice([0, 9, 30])] * 2,
            ]
        )
    if depth == 0:
        return usual
    return lambda: usual() if rng.random() < 0.9 else rng.choice([None, None, "odd", 0.5, [1]])


def flatten(value, path=""):
    if isinstance(value, dict):
        return {p: v for k, each in value.items() for p, v in flatten(each, f"{path}.{k}").items()}
    if isinstance(value, list):
        return {p: v for n, e in enumerate(value) for p, v in flatten(e, f"{path}[{n}]").items()}
    return {} if value is None else {path: (isinstance(value, bool), value)}


@pytest.mark.parametrize("seed", range(12))
def test_every_value_of_random_records_is_in_its_column_or_rescued(ingest, frazil, rows, seed):
    rng = random.Random(seed)
    make = random_maker(rng, 0)
    records = [make() | {"id": n} for n in range(rng.choice([40, 6000]))]
    options = ["--memory", "4MB", "--partition-by", rng.choice(["none", "bucket(5,id)"])]
    for part in (records[:10], records[10:]):
        assert ingest(part, *options)["dead_letters"] == 0

    for found in (rows(), frazil.sql("select * from web.t")):
        assert len(found) == len(records)
        for row in found:
            rescued = dict(row.pop("_rescued", None) or [])
            values = flatten(row)
            for path, text in rescued.items():
                values |= flatten(json.loads(text), f".{path}")
            assert values == flatten(records[row["id"]])
    frazil.ok("check", "web.t")


def test_a_backlog_of_many_days_fits_a_small_budget_with_a_file_for_each(ingest, frazil):
    records = [{"ts": n % 400 * 86400, "pad": f"{n:0200}"} for n in range(60_000)]
    assert ingest(records, "--time-field", "ts", "--memory", "4MB")["data_files"] == 400
    assert frazil.value("select count(distinct pad) from web.t") == 60_000


def test_files_are_cut_at_the_tables_target_size(ingest, catalog):
    rng = random.Random(1)
    records = [{"hash": f"{rng.getrandbits(800):x}"} for _ in range(100_000)]
    ingest(records, "--set", "write.target-file-size-bytes=3000000")
    sizes = sorted(
        t.file.file_size_in_bytes for t in catalog.load_table("web.t").scan().plan_files()
    )
    assert len(sizes) >= 3 and all(2_500_000 < size < 3_500_000 for size in sizes[1:])
