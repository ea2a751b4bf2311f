"""DuckDB as the peer. Each query gets a new process, whose start-up is not counted."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import duckdb

from bench.measure import Usage, watch

Rows = list[tuple[Any, ...]]


def quote(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def run(query: str) -> tuple[Usage, Rows]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run_here, query).result()


def _run_here(query: str) -> tuple[Usage, Rows]:
    # DuckDB's guide to large files advises giving up the order of rows.
    settings = {"preserve_insertion_order": False, "autoinstall_known_extensions": False}
    connection = duckdb.connect(config=settings)
    connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    rows: Rows = []
    start = time.process_time()  # Finer than the clock ticks that `watch` counts in.
    usage = watch(os.getpid(), lambda: rows.extend(connection.execute(query).fetchall()))
    return replace(usage, cpu_seconds=time.process_time() - start), rows
