"""A remote of format 1, as the release before format 3 wrote it."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from pipeline.app import App
from pipeline.errors import NewerFormat
from pipeline.home.paths import Home
from pipeline.sync import snapshot
from tests.conftest import ROOT
from tests.home.repositories import SHOP, git, repository

WRITTEN = datetime(2027, 1, 1, tzinfo=UTC)
NPM, PNPM = "From now on, always use npm in this repo.", "From now on, always use pnpm in this repo, not npm."
CENTS, BRITISH = "Prices are kept in cents.", "Answer in British English."


@pytest.fixture
def hub(tmp_path):
    shutil.unpack_archive(ROOT / "fixtures/homes/remote-1.tar.gz", tmp_path / "hub.git", filter="data")
    return tmp_path / "hub.git"


def files_of(hub):
    return {name: git(hub, "show", f"HEAD:{name}", text=False) for name in snapshot.FILES}


def sync(nightcap, hub):
    return App(Home(nightcap.home), clock=WRITTEN).sync(str(hub))


def test_it_is_read_whole(nightcap, hub):
    repository(nightcap.project, SHOP)
    sync(nightcap, hub)
    entries = {entry["text"]: entry for entry in nightcap.json("list", "--all")}
    assert nightcap.texts() == [BRITISH, PNPM, CENTS, "The staging password hint is in the Quokka folder."]
    assert (nightcap.texts("superseded"), entries[CENTS]["pinned"], entries[BRITISH]["scope"]) == (
        [NPM],
        True,
        "global",
    )
    assert f"messages two: “{PNPM}”" in nightcap("show", entries[PNPM]["id"]).stdout
    assert "Ask Support before a release." in nightcap.memory_file().read_text()
    assert [nightcap.json("show", id_)["state"] for id_ in ("m:msm0nz", "m:k4ivaf")] == ["forgotten"] * 2
    assert PNPM in nightcap.context()


def test_the_first_sync_raises_only_its_number_and_says_so_once(nightcap, hub, monkeypatch):
    before, head = files_of(hub), git(hub, "rev-parse", "HEAD")
    (warning,) = sync(nightcap, hub).warnings
    assert "Upgrade Nightcap on your other machines" in warning and not sync(nightcap, hub).warnings
    after = files_of(hub)
    assert [json.loads(files.pop(snapshot.MARKER)) for files in (before, after)] == [{"format": 1}, {"format": 3}]
    assert (after, git(hub, "rev-parse", "HEAD~")) == (before, head)
    monkeypatch.setattr(snapshot, "FORMAT", 1)
    with pytest.raises(NewerFormat, match="format 3; this one reads 1"):
        snapshot.load(files_of(hub), "hub")
