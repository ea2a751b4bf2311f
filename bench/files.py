"""Cases that ingest files."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import duckdb_peer
from bench.case import Bench, check_same, ingest
from bench.duckdb_peer import quote
from bench.inputs import reference_events, repeated_events, shaped_events
from bench.measure import Usage, in_turn
from bench.report import MB, Line, at_least, at_most, describe, less_cpu
from tests.peers.frazil import open_catalog

TABLE = "web.events"
ZSTD_LEVEL = 1

# Each shape's name in the table, and how many reference events stand for one of its events.
SHAPES = {
    "wide": ("wide, flat", 20),
    "nested": ("deeply nested", 4),
    "strings": ("long-string", 20),
}


def ingest_file(warehouse: Path, file: Path, events: int, *options: str) -> Usage:
    return ingest(warehouse, events, file, "--into", TABLE, "--time-field", "ts", *options)


def data_files(warehouse: Path) -> list[Path]:
    tasks = open_catalog(warehouse).load_table(TABLE).scan().plan_files()
    return [Path(task.file.file_path.removeprefix("file://")) for task in tasks]


def read_parquet(files: list[Path]) -> str:
    names = ", ".join(map(quote, files))
    return f"read_parquet([{names}], union_by_name = true, hive_partitioning = false)"


def reference(bench: Bench) -> Iterator[Line]:
    yield from _beside_copy(bench, "reference", reference_events(bench.events), bench.events)


def other_shapes(bench: Bench) -> Iterator[Line]:
    for shape, (name, weight) in SHAPES.items():
        events = bench.events // weight
        yield from _beside_copy(bench, name, shaped_events(shape, events), events)


def peak_memory(bench: Bench) -> Iterator[Line]:
    yield _peak_memory(bench, reference_events(bench.events), bench.events)
    yield _peak_memory(bench, repeated_events(bench.events, 10), 10 * bench.events)


def two_threads(bench: Bench) -> Iterator[Line]:
    file = reference_events(bench.events)

    def on(threads: int) -> Usage:
        return ingest_file(bench.empty_folder("w"), file, bench.events, f"--threads={threads}")

    two, one = in_turn(bench.runs, lambda: on(2), lambda: on(1))
    yield Line(
        f"Two threads, {bench.events:,} events from a file",
        describe(two),
        f"One thread: {describe(one)}",
        one.wall_seconds / two.wall_seconds,
        "faster in wall time",
        at_least(1.7),
    )


def _peak_memory(bench: Bench, file: Path, events: int) -> Line:
    (usage,) = in_turn(bench.runs, lambda: ingest_file(bench.empty_folder("w"), file, events))
    target = at_most(512, " MB", aim=256)
    work = f"Peak memory, {events:,} events"
    return Line(work, describe(usage), "", usage.peak_bytes / MB, "", target)


def _beside_copy(bench: Bench, name: str, file: Path, events: int) -> Iterator[Line]:
    columns = _columns(file)
    told = ", ".join(f"{quote(column)}: {quote(type)}" for column, type in columns.items())
    copied = bench.scratch / "copy.parquet"

    def copy() -> Usage:
        copied.unlink(missing_ok=True)
        source = f"read_json({quote(file)}, format = 'newline_delimited', columns = {{{told}}})"
        options = f"compression zstd, compression_level {ZSTD_LEVEL}"
        return duckdb_peer.run(f"copy (from {source}) to {quote(copied)} ({options})")[0]

    ours, theirs = in_turn(
        bench.runs, lambda: ingest_file(bench.empty_folder("w"), file, events), copy
    )
    written = data_files(bench.scratch / "w")
    check_same("rows", _fingerprint(written, columns), _fingerprint([copied], columns))

    work = f"File to Iceberg, {events:,} {name} events ({_megabytes(file.stat().st_size)})"
    yield less_cpu(work, ours, "DuckDB `COPY`", theirs, at_least(1.2, aim=2))
    our_size, their_size = sum(path.stat().st_size for path in written), copied.stat().st_size
    yield Line(
        f"Parquet written, {name} events",
        _megabytes(our_size),
        f"DuckDB `COPY`: {_megabytes(their_size)}",
        our_size / their_size,
        "its size",
        at_most(1.1),
    )


def _columns(file: Path) -> dict[str, str]:
    """The file's columns and their types, as DuckDB finds them in a pass that is not measured."""

    def sql_type(structure: Any) -> str:
        if isinstance(structure, dict):
            fields = (f'"{name}" {sql_type(field)}' for name, field in structure.items())
            return f"STRUCT({', '.join(fields)})"
        if isinstance(structure, list):
            return f"{sql_type(structure[0])}[]"
        return "BIGINT" if structure == "UBIGINT" else str(structure)

    query = f"select json_group_structure(json) from read_ndjson_objects({quote(file)})"
    _, [(structure,)] = duckdb_peer.run(query)
    columns = {name: sql_type(column) for name, column in json.loads(structure).items()}
    return columns | {"ts": "TIMESTAMPTZ"}


def _fingerprint(files: list[Path], columns: dict[str, str]) -> duckdb_peer.Rows:
    """The number of rows, and a hash of all their values that ignores their order."""
    values = ", ".join(f'"{name}"::{type}' for name, type in columns.items())
    query = f"select count(*), sum(hash({values})) from {read_parquet(files)}"
    return duckdb_peer.run(query)[1]


def _megabytes(size: int) -> str:
    return f"{size / MB:,.1f} MB"
