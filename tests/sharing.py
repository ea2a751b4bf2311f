"""Ingest that keeps running while another engine works on the same table."""

import itertools
import json
import threading
import time
from contextlib import contextmanager

from tests.samples import ingest


@contextmanager
def steady_ingest(frazil, table):
    """Feeds a running ingest with the ids 1, 2, 3... and yields the list of those sent so far."""
    process = frazil.start("--json", "ingest", "-", "--into", table, "--commit-every", "1s")
    sent = []
    stop = threading.Event()

    def feed():
        for id in itertools.count(1):
            if stop.wait(0.01) or process.poll() is not None:
                return
            print(json.dumps({"id": id}), file=process.stdin, flush=True)
            sent.append(id)

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield sent
    finally:
        stop.set()
        feeder.join()
        output, errors = process.communicate(timeout=60)
        assert process.returncode == 0, errors
    assert json.loads(output)["events"] == len(sent)


def wait_for_id(frazil, table, id):
    """Returns when the table holds an id of at least `id`."""
    deadline = time.monotonic() + 60
    while not frazil.value(f"select count(*) from {table} where id >= {id}"):
        assert time.monotonic() < deadline, f"ingest did not commit id {id}"
        time.sleep(0.1)


def append_in_turns(frazil, table, append):
    """Calls `append(ids)` without a pause through several of ingest's commits. Returns every id."""
    ingest(frazil, table, [{"id": 0}])
    appended = []
    with steady_ingest(frazil, table) as sent:
        while len(sent) < 300 or len(appended) < 10:
            new_ids = [-len(appended) - 1, -len(appended) - 2]
            append(new_ids)
            appended += new_ids
        wait_for_id(frazil, table, 1)
    return sorted([*appended, 0, *sent])
