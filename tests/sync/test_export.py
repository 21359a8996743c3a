import pytest

from pipeline.imports.exports import BEGIN, END
from tests.conftest import Nightcap, day


@pytest.fixture
def teammate(tmp_path):
    return Nightcap(tmp_path / "teammate")


def test_an_export_holds_only_what_is_fit_to_commit(nightcap):
    nightcap.configure()
    nightcap.session("s", "Ugh, my cat sat on the keyboard. From now on, always use pnpm in this repo.")
    nightcap.run(day(1))
    nightcap("remember", "Answer briefly.", "--global")
    for text in (f"Fixtures are in {nightcap.project}/data.", f"Dumps are in {nightcap.user}/x.", "Read ~/notes.md."):
        last = nightcap.json("remember", text)["id"]
    done = nightcap("export")
    first, second = (line for line in done.stdout.splitlines() if line.startswith("- "))
    assert ("pnpm" in first, second) == (True, "- Fixtures are in data.")
    assert not any(word in done.stdout for word in ("cat", "[m:", "briefly"))
    assert f"{last} was left out" in done.stderr
    chosen = nightcap.json("list", "pnpm")[0]["id"]
    assert [entry["id"] for entry in nightcap.json("export", chosen)["entries"]] == [chosen]
    nightcap("export", nightcap.json("list", "briefly")[0]["id"], code=2)


def test_the_block_is_updated_in_place_and_every_other_byte_stays(nightcap):
    before, after = b"\xef\xbb\xbf# Caf\xe9\r\n\r\nOur own words.\r\n", b"\r\n## More\r\nNo line end"
    (real := nightcap.project / "CLAUDE.md").write_bytes(before)
    real.chmod(0o664)
    (file := nightcap.project / "AGENTS.md").symlink_to(real)
    id_ = nightcap.json("remember", "Use pnpm.")["id"]
    nightcap("export", "--agents-md")
    real.write_bytes(real.read_bytes() + after)
    nightcap("remember", "Use bun.", "--replaces", id_)
    assert "No longer in AGENTS.md: Use pnpm." in nightcap("export", "--agents-md").stderr
    content = real.read_bytes()
    assert (content.startswith(before), content.endswith(after), file.is_symlink()) == (True, True, True)
    assert (content.count(BEGIN.encode()), b"- Use bun.\r\n" in content, b"pnpm" in content) == (1, True, False)
    assert real.stat().st_mode & 0o777 == 0o664
    real.write_bytes(broken := content.replace(END.encode(), b""))
    assert "Nothing was changed" in nightcap("export", "--agents-md", code=2).stderr
    assert real.read_bytes() == broken


@pytest.mark.parametrize("form", ["export", "AGENTS.md", "MEMORY.md"])
def test_a_teammate_gets_proposals_and_later_only_the_new_ones(nightcap, teammate, form):
    def hand_over():
        if form == "MEMORY.md":
            return nightcap.memory_file()
        nightcap("export", "--output", file := teammate.project / form)
        return file

    nightcap("remember", "Use `pnpm`, **never** npm.")
    assert [entry["text"] for entry in teammate.json("import", hand_over())["proposals"]] == nightcap.texts()
    assert teammate.context() == ""
    teammate("review", "approve", "all")
    assert "pnpm" in teammate.context()
    nightcap("remember", "Deploy with fly.")
    assert [entry["text"] for entry in teammate.json("import", hand_over())["proposals"]] == ["Deploy with fly."]
    assert nightcap.json("import", hand_over())["proposals"] == []


def test_a_block_that_an_agent_loads_or_that_is_pasted_is_not_learned(nightcap, teammate):
    nightcap("remember", "From now on, always use pnpm in this repo.")
    block = nightcap("export").stdout
    teammate.configure()
    read = {"role": "tool", "name": "shell", "command": "cat AGENTS.md", "exit_code": 0, "content": block}
    teammate.session("s", f"Look at this:\n{block}", read, {"role": "assistant", "content": block})
    teammate.run(day(1))
    assert teammate.json("list", "--all") == []
    assert "pnpm" not in teammate("digest", teammate.transcripts / "s.jsonl").stdout
