"""Ingest from files, folders and pipes: every layout, and each event once."""

import gzip
import json
import os
import pty
import random
import shlex
import signal
import subprocess
import tarfile
import time

import pytest
import zstandard

EVENTS = [
    {"id": n, "ts": f"2026-09-0{1 + n % 3}T10:00:00Z", "geo": {"city": 'São "P" }{'}, "tags": [n]}
    for n in range(50)
]


def lines(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()


def numbered(first, end):
    return lines({"id": n, "pad": f"{n * 2654435761:x}" * 4} for n in range(first, end))


def ingest(frazil, *sources, **options):
    return frazil.json("ingest", *sources, "--into", "web.events", **options)


def ids(catalog):
    return sorted(catalog.load_table("web.events").scan().to_arrow()["id"].to_pylist())


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


LAYOUTS = {
    "lines": lines(EVENTS),
    "no last line break": lines(EVENTS).rstrip(),
    "windows": b"\xef\xbb\xbf" + lines(EVENTS).replace(b"\n", b"\r\n\r\n"),
    "concatenated": lines(EVENTS).replace(b"\n", b""),
    "concatenated lines": b"".join(
        lines(EVENTS[n : n + 5]).replace(b"\n", b"") + b"\n" for n in range(0, 50, 5)
    ),
    "pretty": "\n".join(json.dumps(event, indent=2) for event in EVENTS).encode(),
    "array": json.dumps(EVENTS).encode(),
    "pretty array": json.dumps(EVENTS, indent="\t").encode(),
    "gzip": gzip.compress(lines(EVENTS[:20])) + gzip.compress(lines(EVENTS[20:])),
    "zstd": zstandard.compress(lines(EVENTS[:20])) + zstandard.compress(lines(EVENTS[20:])),
    "gzipped array": gzip.compress(json.dumps(EVENTS, indent=1).encode()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rows_from_a_file_and_a_pipe(frazil, tmp_path, layout):
    (tmp_path / "in").write_bytes(LAYOUTS[layout])
    assert ingest(frazil, "in")["events"] == 50
    assert ingest(frazil, "in")["events"] == 0
    frazil.ok("ingest", "-", "--into", "web.piped", input=LAYOUTS[layout])
    expected = [{"id": e["id"], "geo": e["geo"], "tags": e["tags"]} for e in EVENTS]
    assert frazil.sql("select id, geo, tags from web.events") == expected
    assert frazil.sql("select id, geo, tags from web.piped") == expected


@pytest.mark.parametrize("layout", ["array", "pretty", "concatenated"])
def test_large_inputs_and_records_cross_chunks_whole(frazil, tmp_path, layout):
    events = [{"id": n, "text": "x" * (3_000_000 if n == 7 else n % 90)} for n in range(40_000)]
    text = {
        "array": json.dumps(events),
        "pretty": "\n".join(json.dumps(event, indent=2) for event in events),
        "concatenated": "".join(map(json.dumps, events)),
    }[layout]
    (tmp_path / "in").write_text(text)
    ingest(frazil, "in")
    assert frazil.sql("select id, text from web.events") == events


def test_a_folder_is_read_whole_but_for_markers_and_the_warehouse(frazil, catalog, tmp_path):
    (tmp_path / "day=1").mkdir()
    (tmp_path / "day=1/part-0.gz").write_bytes(gzip.compress(numbered(0, 10)))
    (tmp_path / os.fsdecode(b"caf\xe9.json")).write_bytes(numbered(10, 20))
    (tmp_path / "link.json").symlink_to("day=1/part-0.gz")
    (tmp_path / "empty.json").touch()
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part-0.crc").write_bytes(b"crc")
    assert ingest(frazil, ".")["dead_letters"] == 0
    (tmp_path / "new.json").write_bytes(numbered(20, 30))
    assert ingest(frazil, tmp_path, "new.json")["events"] == 10
    assert ids(catalog) == list(range(30))


def test_a_grown_file_adds_only_its_new_records(frazil, catalog, tmp_path):
    text = numbered(0, 30_000)
    for size in (100, 1_000_000, 1_000_001, len(text) - 1, len(text)):
        (tmp_path / "log").write_bytes(text[:size])
        summary = ingest(frazil, "log")
        unfinished = b"" if text[:size].endswith(b"}") else text[:size].rpartition(b"\n")[2]
        assert (summary["dead_letters"], summary["unfinished_bytes"]) == (0, len(unfinished))
    assert ids(catalog) == list(range(30_000))


def test_a_grown_array_adds_only_its_new_records(frazil, catalog, tmp_path):
    for count in (10, 50):
        (tmp_path / "all.json").write_text(json.dumps(EVENTS[:count], indent=1))
        ingest(frazil, "all.json")
    assert ids(catalog) == list(range(50))


def test_an_unfinished_record_is_reported_and_from_a_pipe_kept(frazil, tmp_path):
    (tmp_path / "log").write_text('{"id":1}\n{"id":')
    assert "unfinished record" in frazil.run("ingest", "log", "--into", "web.events").stderr
    assert ingest(frazil, "-", input='{"id":2}\n{"id":')["dead_letters"] == 1


@pytest.mark.parametrize("replacement", [numbered(1, 11), numbered(0, 5), b""])
def test_a_replaced_file_stops_ingest(frazil, catalog, tmp_path, replacement):
    (tmp_path / "log").write_bytes(numbered(0, 10))
    ingest(frazil, "log")
    (tmp_path / "log").write_bytes(replacement)
    assert "log was replaced" in frazil.fails("ingest", "log", "--into", "web.events")
    assert ids(catalog) == list(range(10))
    assert ingest(frazil, "log", "--accept-gap")["events"] == replacement.count(b"\n")


@pytest.mark.parametrize("seed", range(12))
def test_logs_that_rotate_by_copy_and_compression_are_followed(frazil, catalog, tmp_path, seed):
    rng = random.Random(seed)
    logs = tmp_path / "logs"
    logs.mkdir()
    live = logs / "app.log"
    for turn in range(12):
        with live.open("ab") as log:
            log.write(numbered(10 * turn, 10 * turn + 10))
        if rng.random() < 0.6:
            for age in reversed(range(1, 12)):
                for old in logs.glob(f"app.log.{age}.gz"):
                    old.rename(logs / f"app.log.{age + 1}.gz")
            for old in logs.glob("app.log.0"):
                (logs / "app.log.1.gz").write_bytes(gzip.compress(old.read_bytes()))
                old.unlink()
            if rng.random() < 0.5:
                (logs / "app.log.0").write_bytes(live.read_bytes())
            else:
                live.rename(logs / "app.log.0")
            live.write_bytes(b"")
        if rng.random() < 0.7:
            ingest(frazil, logs)
    ingest(frazil, logs)
    assert ids(catalog) == list(range(120))


def test_files_that_are_alike_by_chance_are_all_taken(frazil, tmp_path):
    for name in ("part-1", "part-2", "status.1.json", "status.2.json"):
        (tmp_path / name).write_text('{"id":0}')
        assert ingest(frazil, name)["events"] == 1


def test_a_pipes_first_record_may_lack_the_time(frazil, catalog):
    process = frazil.start(
        "ingest", "-", "--into", "web.events", "--time-field", "ts", "--commit-every", "10ms"
    )
    process.stdin.write('{"msg":"boot"}\n')
    process.stdin.flush()
    time.sleep(0.5)
    assert "1 dead letter" in process.communicate('{"id":1,"ts":0}\n')[0]
    assert ids(catalog) == [1]


def test_rotated_logs_are_followed(frazil, catalog, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    for turn in range(4):
        for age in reversed(range(turn)):
            (logs / f"app.{age}").rename(logs / f"app.{age + 1}")
        (logs / "app.0").write_bytes(numbered(20 * turn, 20 * turn + 10))
        ingest(frazil, logs)
        with (logs / "app.0").open("ab") as log:
            log.write(numbered(20 * turn + 10, 20 * turn + 20))
    ingest(frazil, logs.rename(tmp_path / "archive"))
    assert ids(catalog) == list(range(80))


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_truncated_file_is_named_and_finished_later(frazil, catalog, tmp_path, compress):
    whole = compress(numbered(0, 30_000))
    (tmp_path / "in").write_bytes(whole[: len(whole) // 2])
    assert "in is truncated" in frazil.fails("ingest", "in", "--into", "web.events")
    (tmp_path / "in").write_bytes(whole)
    assert ingest(frazil, "in")["dead_letters"] == 0
    assert ids(catalog) == list(range(30_000))


def test_rows_that_fail_a_checksum_are_not_committed(frazil, catalog, tmp_path):
    whole = gzip.compress(numbered(0, 200_000), compresslevel=0)
    (tmp_path / "in.gz").write_bytes(whole.replace(b'"id": 77,', b'"id": 78,'))
    assert "damaged gzip file" in frazil.fails("ingest", "in.gz", "--into", "web.events")
    (tmp_path / "in.gz").write_bytes(whole)
    ingest(frazil, "in.gz")
    assert ids(catalog) == list(range(200_000))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"id":1}'.encode("utf-16"), "UTF-16"),
        (gzip.compress(tarfile.TarInfo("a.json").tobuf()), "tar archive"),
        (b"PAR1....", "Parquet"),
        (b"id,ts\n1,2\n", "no record is a JSON object"),
        (b'{"all":[' + b"1," * 40_000_000 + b"1]}", "longer than the limit of 64.0 MB"),
    ],
    ids=range(5),
)
def test_other_input_is_refused_by_name(frazil, tmp_path, content, cause):
    (tmp_path / "in").write_bytes(content)
    assert cause in frazil.fails("ingest", "in", "--into", "web.events")
    assert frazil.json("tables") == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_what_was_read(frazil, catalog, stop):
    process = frazil.start("ingest", "-", "--into", "web.events")
    # More than a pipe holds, so by the end the program has read all but the blank lines.
    process.stdin.write(numbered(0, 100).decode() + "\n" * 200_000)
    process.stdin.flush()
    process.send_signal(stop)
    assert process.wait(60) == 0
    assert "Stopped by a signal" in process.stdout.read()
    assert ids(catalog) == list(range(100))


def test_events_become_visible_while_a_pipe_stays_open(frazil, catalog):
    process = frazil.start("ingest", "-", "--into", "web.events", "--commit-every", "1s")
    for count in (1, 2):
        process.stdin.write(json.dumps({"id": count - 1, f"new{count}": True}) + "\n")
        process.stdin.flush()
        wait_for(lambda n=count: catalog.table_exists("web.events") and len(ids(catalog)) == n)
    assert process.poll() is None


def test_a_terminal_shows_progress(frazil):
    screen, terminal = pty.openpty()
    process = frazil.start("ingest", "-", "--into", "web.events", stderr=terminal)
    process.stdin.write(numbered(0, 1200).decode())
    process.stdin.flush()
    shown = b""
    while b"1,200 events, " not in shown:
        shown += os.read(screen, 1000)
    assert b" KB, " in shown and b"/s" in shown


def test_a_restored_file_is_still_known_after_a_rename(frazil, catalog, tmp_path):
    (tmp_path / "x").write_bytes(numbered(0, 10))
    ingest(frazil, "x")
    (tmp_path / "x").touch()
    assert ingest(frazil, "x")["commits"] == 0
    (tmp_path / "download").write_bytes(numbered(0, 10))
    (tmp_path / "download").replace(tmp_path / "x")
    ingest(frazil, "x")
    ingest(frazil, (tmp_path / "x").rename(tmp_path / "x.1"))
    assert ids(catalog) == list(range(10))


def test_compressed_files_with_a_long_window_or_a_last_line_break(frazil, catalog, tmp_path):
    long = zstandard.ZstdCompressionParameters(window_log=30)
    stream = zstandard.ZstdCompressor(compression_params=long).compressobj()
    (tmp_path / "a").write_bytes(stream.compress(numbered(0, 10)) + stream.flush())
    (tmp_path / "b").write_bytes(gzip.compress(numbered(10, 20)) + b"\n")
    ingest(frazil, "a", "b")
    assert ids(catalog) == list(range(20))


# Shell steps. `g` prints numbered events, and `i` ingests the folder.
ROTATIONS = {
    "seen halfway": "g 0 9 >a.log; i; g 10 29 >>a.log; mv a.log a.log.1; "
    "gzip -k a.log.1; i; rm a.log.1",
    "half copied": "g 0 29 >a.log; i; head -9 a.log >a.log.1; i; cp a.log a.log.1; : >a.log",
    "dated name": "g 0 19 >a.log; i; gzip -c a.log >a-2026-09-01.log.gz; g 20 29 >a.log",
    "other folder": "g 0 19 >a; i; g 20 29 >>a; mkdir done; gzip -c a >done/a.gz; rm a",
    "name used again": "g 0 9 >a.log; i; cp a.log a.log.1; g 10 19 >a.log; i; "
    "cp a.log a.log.1; g 20 29 >a.log",
}


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_each_event_of_a_rotated_log_arrives_once(frazil, catalog, tmp_path, rotation):
    (tmp_path / "logs").mkdir()
    script = f"""set -e
        g() {{ seq $1 $2 | sed 's/.*/{{"id":&,"ts":"2026-09-01T00:00:00Z"}}/'; }}
        i() {{ {shlex.join(frazil.command("ingest", ".", "--into", "web.events"))}; }}
        {ROTATIONS[rotation]}; i; i"""
    subprocess.run(["sh", "-c", script], cwd=tmp_path / "logs", check=True)
    assert ids(catalog) == list(range(30))


def test_a_truncated_file_does_not_hold_up_the_others(frazil, catalog, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(numbered(10, 20))[:20])
    (tmp_path / "b").write_bytes(numbered(0, 10))
    assert "a.gz is truncated" in frazil.fails("ingest", ".", "--into", "web.events")
    assert ids(catalog) == list(range(10))
