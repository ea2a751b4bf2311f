"""The program in examples/, which uses only the public headers."""

import subprocess

from scripts.layout import BIN
from tests.peers.frazil import write_events


def test_ingests_once_and_queries(warehouse, tmp_path):
    file = write_events(tmp_path / "events.jsonl", [{"id": 3}, {"id": 8}])
    for added in (2, 0):
        output = subprocess.check_output([BIN / "ingest_and_query", warehouse, file], text=True)
        assert output.startswith(f"Added {added} events\n")
        assert "id: 3 to 8\n" in output
