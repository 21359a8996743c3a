"""One DuckDB engine serves every transaction of a process, and holds no file in between."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from pipeline.errors import NightcapError
from pipeline.store.database import MIGRATIONS, connect, insert


@pytest.fixture
def path(tmp_path):
    (tmp_path / "dev's home").mkdir()
    return tmp_path / "dev's home" / "ledger.duckdb"


def write(path, key):
    with connect(path, write=True) as db:
        insert(db, "notes", [(key, "")], "key")


def keys(path):
    with connect(path) as db:
        return sorted(key for (key,) in db.execute("SELECT key FROM notes").fetchall())


def test_another_process_can_write_between_two_transactions(path):
    write(path, "ours")
    program = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(\"INSERT INTO notes VALUES ('theirs', '')\")"
    subprocess.run([sys.executable, "-c", program, path], check=True)
    assert keys(path) == ["ours", "theirs"]


def test_a_transaction_that_raises_leaves_nothing_and_frees_the_file(path):
    with pytest.raises(KeyError), connect(path, write=True) as db:
        insert(db, "notes", [("half", "")])
        raise KeyError
    write(path, "whole")
    assert keys(path) == ["whole"]


def test_a_ledger_that_does_not_exist_reads_as_empty_every_time(path):
    with connect(path) as db:
        insert(db, "notes", [("stray", "")])
    assert keys(path) == [] and not path.exists()


def test_threads_and_homes_do_not_mix(path, tmp_path):
    paths = [path, tmp_path / "ledger.duckdb"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: write(paths[number % 2], str(number)), range(8)))
    assert [keys(path) for path in paths] == [list("0246"), list("1357")]


def test_a_damaged_ledger_is_reported_and_a_new_one_works(path):
    path.write_bytes(b"junk" * 5000)
    with pytest.raises(NightcapError, match="move it away"):
        keys(path)
    path.unlink()
    write(path, "fresh")
    assert keys(path) == ["fresh"]


def test_an_older_ledger_is_read_without_a_change_and_migrated_by_the_first_write(path):
    with duckdb.connect(path) as db:
        db.execute(f"{MIGRATIONS[0]}; CREATE TABLE schema_version AS SELECT 1 AS version")
        insert(db, "notes", [("old", "")])
    before = path.read_bytes()
    with connect(path) as db:
        assert db.execute("FROM uses").fetchall() == []
    assert keys(path) == ["old"] and path.read_bytes() == before
    write(path, "new")
    assert keys(path) == ["new", "old"]
