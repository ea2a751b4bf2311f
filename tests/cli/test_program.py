"""What all commands share: options, help, exit codes and output."""

import json
import os
import re
import subprocess

import pyarrow as pa
import pytest

from tests.peers.frazil import PROGRAM


@pytest.fixture
def table(catalog):
    catalog.create_namespace("web")
    return catalog.create_table("web.events", pa.schema([("id", pa.int64())]))


def test_every_help_ends_with_an_example(frazil):
    overview = frazil.ok("--help")
    commands = re.findall(r"^  (\w+)  ", overview.partition("COMMANDS:")[2], re.MULTILINE)
    assert "describe" in commands
    for text in [overview, *(frazil.ok(command, "--help") for command in commands)]:
        assert "frazil " in text.partition("\nExample")[2]


def test_version(frazil):
    assert re.fullmatch(r"frazil \d+\.\d+\.\d+\n", frazil.ok("--version"))


def test_global_options_come_before_after_or_from_the_environment(frazil, table, warehouse):
    assert json.loads(frazil.ok("tables", "--json", "--threads", 1)) == ["web.events"]
    assert frazil.ok("tables", "--warehouse", warehouse / "other") == ""
    assert frazil.ok("tables", env={"FRAZIL_WAREHOUSE": "other", "FRAZIL_JSON": "0"}) == (
        "web.events\n"
    )
    variables = {"FRAZIL_WAREHOUSE": f"file://{warehouse}", "FRAZIL_JSON": "1"}
    assert json.loads(subprocess.check_output([PROGRAM, "tables"], env=variables)) == ["web.events"]
    assert subprocess.check_output([PROGRAM, "tables"], cwd=warehouse.parent, env={}) == (
        b"web.events\n"
    )


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        ([], {}, "describe"),
        (["tabels"], {}, "error: there is no command tabels; did you mean tables?"),
        (["describe"], {}, "TABLE is required"),
        (["describe", "events"], {}, "NAMESPACE.TABLE"),
        (["tables", "--bogus"], {}, "--bogus"),
        (["tables", "--threads", "0"], {}, "--threads"),
        (["tables"], {"FRAZIL_THREADS": "many"}, "many"),
        (["tables"], {"FRAZIL_MEMORY": "lots"}, "lots"),
        (["tables", "--warehouse", ""], {}, "warehouse"),
    ],
)
def test_wrong_usage_exits_with_2(frazil, arguments, env, message):
    assert message in frazil.fails(*arguments, env=env, code=2)


def test_a_warehouse_that_is_a_file_is_named(frazil, warehouse):
    warehouse.touch()
    assert re.match("error: .*warehouse/catalog.db: Not a directory", frazil.fails("tables"))


def test_a_closed_pipe_ends_quietly(frazil, table):
    reading, writing = os.pipe()
    os.close(reading)
    process = frazil.start("tables", stdout=writing)
    os.close(writing)
    assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


def test_output_to_a_full_disk_fails(frazil, table):
    with open("/dev/full", "w") as full:
        process = frazil.start("tables", stdout=full)
    assert "No space left on device" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
