"""Where `frazil sql` takes statements from, and how it prints rows."""

import csv
import io
import json
import signal

import pytest


def as_csv(frazil, query, *options):
    return frazil.ok("sql", query, "--format", "csv", *options)


# An expression, and its exact JSON.
EXACT = {
    "9007199254740993": "9007199254740993",
    "'-170141183460469231731687303715884105728'::hugeint": str(-(2**127)),
    "18446744073709551615::ubigint": "18446744073709551615",
    "-0.05::decimal(4, 3)": "-0.050",
    "'1234567890123456789012345678.0123456789'::decimal(38, 10)": (
        "1234567890123456789012345678.0123456789"
    ),
    "0.1::double + 0.2::double": "0.30000000000000004",
    "0.1::float": "0.1",
    "3::double": "3.0",
    "1e300": "1e+300",
    "to_json({a: '-inf'::double, b: 'NaN, 1'})": '{"a":"-Infinity","b":"NaN, 1"}',
    "['nan', 'inf', '-inf', '-0']::double[]": '["NaN","Infinity","-Infinity",-0.0]',
    "timestamptz '2026-09-01 14:00:00.25+02'": '"2026-09-01T12:00:00.250Z"',
    "timestamp_ns '1969-12-31 23:59:59.000000001'": '"1969-12-31T23:59:59.000000001"',
    "timestamp_s '2026-09-01 12:00:00'": '"2026-09-01T12:00:00"',
    "['infinity', '-infinity']::date[]": '["infinity","-infinity"]',
    "interval 90 minutes": '"01:30:00"',
    "'\\x00\\xFF'::blob": '"00ff"',
    "'\"\\' || chr(0) || chr(10) || 'é'": '"\\"\\\\\\u0000\\né"',
    "{'a\"': [map {1: [true, null]}], b: (1, 'x')}": '{"a\\"":[{"1":[true,null]}],"b":[1,"x"]}',
    "[[1, 2], null]::int[2][]": "[[1,2],null]",
    "[]::interval[]": "[]",
    "('{\"a\":' || chr(10) || '1}')::json": '{"a": 1}',
    "'b'::enum('a', 'b')": '"b"',
    "null": "null",
}


def test_json_is_exact(frazil):
    script = ";".join(f"select {expression} as v" for expression in EXACT)
    lines = frazil.ok("sql", script, "--format", "jsonl").splitlines()
    assert lines == [f'{{"v":{value}}}' for value in EXACT.values()]


def test_any_text_survives_json_and_csv(frazil):
    codes = [*range(130), 0xE9, 0x2028, 0x1F9CA]
    texts = ["x" * (1 + code % 17) + chr(code) + "y" * 9 for code in codes]
    query = (
        f"select repeat('x', 1 + c % 17) || chr(c) || repeat('y', 9) s from unnest({codes}) t(c)"
    )
    assert [row["s"] for row in frazil.sql(query)] == texts
    assert [row["s"] for row in csv.DictReader(io.StringIO(as_csv(frazil, query)))] == texts


def test_json_flag_gives_an_array(frazil):
    assert frazil.json("sql", "from range(2) t(a)") == [{"a": 0}, {"a": 1}]
    assert frazil.json("sql", "from range(0)") == []
    assert frazil.json("sql", "select 1 a, 2 a") == [{"a": 1, "a_1": 2}]


def test_csv_tells_null_from_empty_and_quotes(frazil):
    query = """select null::text a, '' b, 'x,"y"' || chr(10) c, [1, 2] d, 'nan'::double e"""
    assert as_csv(frazil, query) == 'a,b,c,d,e\n,"","x,""y""\n","[1,2]",NaN\n'
    assert as_csv(frazil, "select 1 a where false") == "a\n"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1", "-inf"])
def test_csv_text_does_not_become_a_formula(frazil, text):
    query = f"""select '{text}' as "{text}" """
    assert list(csv.reader(io.StringIO(as_csv(frazil, query)))) == [["'" + text]] * 2
    assert list(csv.reader(io.StringIO(as_csv(frazil, query, "--raw")))) == [[text]] * 2


def test_csv_leaves_numbers_alone(frazil):
    query = "select -1 a, -1.5 b, '-inf'::double c, '-2.5e3' d, '+47' e"
    assert as_csv(frazil, query) == "a,b,c,d,e\n-1,-1.5,-Infinity,-2.5e3,+47\n"


def test_a_table_is_aligned_and_cannot_steer_the_terminal(frazil):
    query = "from (values (5, chr(27) || '[2J'), (1000, null)) t(n, text)"
    assert frazil.ok("sql", query).splitlines() == [
        "   n  text",
        "----  -------",
        "   5  \\x1b[2J",
        "1000  NULL",
    ]


@pytest.mark.parametrize("form", ["table", "csv"])
def test_long_results_keep_every_row_in_order(frazil, form):
    lines = frazil.ok("sql", "from range(250_000)", "--format", form).split()
    assert [int(line) for line in lines if line.isdigit()] == list(range(250_000))


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_an_endless_result_streams_until_the_reader_leaves(frazil, form):
    process = frazil.start("sql", "from range(1_000_000_000_000)", "--format", form)
    assert "range" in process.stdout.readline()
    process.stdout.close()
    assert process.wait(60) == 0
    assert process.stderr.read() == ""


def test_statements_run_in_turn_until_one_fails(frazil):
    script = "create temp table t as select ';' s; from t; select nope; select 2"
    for done in (frazil.run("sql", script, "--json"), frazil.run("sql", "--json", input=script)):
        assert (done.returncode, json.loads(done.stdout)) == (1, [{"s": ";"}])
        assert "nope" in done.stderr


def test_an_error_after_the_first_rows_still_fails(frazil):
    query = "select if(range < 900_000, range, error('too far')) from range(1_000_000)"
    assert "too far" in frazil.fails("sql", query, "--format", "csv")


def test_bad_input_is_named(frazil):
    assert "selec 1" in frazil.fails("sql", "selec 1")
    assert "zero byte" in frazil.fails("sql", input="select 1\0 where false")
    assert "error" in frazil.fails("sql", input=b"select '\xff'")
    assert "no SQL" in frazil.fails("sql", code=2)
    assert "jsonl" in frazil.fails("sql", "select 1", "--format", "xml", code=2)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_query(frazil, sent):
    script = "select 'started' s; select max(hash(range)) from range(1_000_000_000_000)"
    process = frazil.start("sql", script, "--format", "jsonl")
    assert "started" in process.stdout.readline()
    process.send_signal(sent)
    assert process.wait(60) == 1
    assert "cancelled" in process.stderr.read()
