"""Cases that read and commit to tables."""

import json
from collections.abc import Iterator

from bench import duckdb_peer, measure
from bench.case import Bench, check_same
from bench.files import TABLE, data_files, ingest_file, read_parquet
from bench.inputs import reference_events
from bench.measure import Usage, in_turn
from bench.report import Line, at_most, describe
from scripts.layout import BIN
from tests.peers.frazil import Frazil

LISTED_TABLES = 20


def full_scan(bench: Bench) -> Iterator[Line]:
    frazil = Frazil(bench.empty_folder("w"))
    ingest_file(frazil.warehouse, reference_events(bench.events), bench.events)
    files = read_parquet(data_files(frazil.warehouse))
    # Neither side can answer this from statistics, or leave a column unread.
    columns = "event_id, app, event, ts, user_id, session_id, device, geo, props"
    select = f"select sum(hash({columns}))::varchar as answer from"
    answers = set()

    def through_sql() -> Usage:
        usage, output = measure.run(frazil.command("sql", f"{select} {TABLE}", "--format=jsonl"))
        answers.add(json.loads(output)["answer"])
        return usage

    def through_duckdb() -> Usage:
        usage, [(answer,)] = duckdb_peer.run(f"{select} {files}")
        answers.add(answer)
        return usage

    ours, theirs = in_turn(bench.runs, through_sql, through_duckdb)
    check_same("different answers", len(answers), 1)
    yield Line(
        f"Full scan through `sql`, {bench.events:,} events",
        describe(ours),
        f"DuckDB `read_parquet`: {describe(theirs)}",
        ours.cpu_seconds / theirs.cpu_seconds,
        "its CPU",
        at_most(1.1),
    )


def listing(bench: Bench) -> Iterator[Line]:
    frazil = Frazil(bench.empty_folder("w"))
    file = reference_events(1000)
    for n in range(LISTED_TABLES):
        frazil.ok("ingest", file, "--into", f"web.events_{n}", "--time-field", "ts")

    def list_tables() -> Usage:
        usage, output = measure.run(frazil.command("tables"))
        check_same("tables listed", output.count("web.events_"), LISTED_TABLES)
        return usage

    (usage,) = in_turn(bench.runs, list_tables)
    work = f"`frazil tables`, {LISTED_TABLES} tables"
    yield Line(work, describe(usage), "", usage.wall_seconds, "wall", at_most(0.15, " s"))


def commit_cost(bench: Bench) -> Iterator[Line]:
    # The program takes turns between its two tables itself, and checks their files.
    costs = json.loads(measure.run([BIN / "commit_cost", bench.scratch])[1])
    small, large = costs["small"], costs["large"]
    each = "{cpu_ms:.2f} ms CPU, {wall_ms:.2f} ms wall".format_map
    yield Line(
        f"A commit to a table of {large['files']:,} files",
        each(large),
        f"{small['files']} files: {each(small)}",
        large["cpu_ms"] / small["cpu_ms"],
        "its CPU",
        at_most(2),
    )
