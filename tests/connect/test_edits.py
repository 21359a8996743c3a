"""Edits to the agents' files can be undone, and disturb nothing around them."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pipeline.agents.claude import copies as claude
from pipeline.agents.copies import Edit, seal
from pipeline.agents.hermes import copies as hermes
from pipeline.agents.settings import Place, Settings, without_comments
from pipeline.connect.editing import add, remove
from pipeline.connect.state import Connection
from pipeline.connect.writing import apply
from pipeline.errors import NightcapError, UsageError

KEYS, ITEM = Place(("hooks", "start")), {"command": "'/a b/é😀' run # x: y", "timeout": 10}
SERVER = Place(("hooks", "server"), listed=False)
YAML = [
    "",
    "# only a comment",
    "a: 1",
    "\ufeffa: 1\n",
    "---\na: 1  # why\n\n# the end\n",
    "a: |\n  text\n\nb: [1,\n  2]\n",
    "a: |\n  text\n",
    "hooks:\nb: 2\n",
    "hooks: null\nb: null\n",
    "hooks: {}  # none\n",
    "hooks:\n    other: []\n# next\nb: 2\n",
    "hooks:\n  start:\n",
    "hooks:\n  start: []\n",
    "hooks:\n  start:\n  - command: mine  # keep\n\nb: 2\n",
    "hooks:\r\n  start:\r\n    - command: mine\r\n      timeout: 5\r\n",
]
values = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)
hooks = st.fixed_dictionaries({}, optional={"start": st.lists(values, max_size=2), "other": values})


def is_ours(item):
    return item == ITEM


def check(settings, places=(KEYS, SERVER)):
    added, patches, claims = settings, [], [(place, is_ours) for place in places]
    for place in places:
        added, patch = add(added, place, ITEM)
        patches.append(patch)
        assert added.items(place) == [*settings.items(place), ITEM]
    assert remove(added, claims, patches).text == settings.text
    without_patch = remove(added, claims)
    assert all(without_patch.items(place) == settings.items(place) for place in places)
    return added, without_patch


@pytest.mark.parametrize(
    "text",
    [
        "// only a comment",
        "{ /* none yet */ }",
        '{\n  // first\n  "url": "https://a/*b*/" // why\n}\n',
        '{\r\n  "a": [1, 2,], // why\r\n}\r\n',
        '{\n  "hooks": {\n    "start": [\n      1 // mine, "odd\n      /* and\n more */\n    ]\n  }\n}',
        '{\n  "hooks": {\n    // "start": [],\n  },\n}',
    ],
)
def test_comments_in_json_survive_and_stay_beside_their_settings(text):
    added, removed = check(Settings(Path("settings.json"), text, commented=True))
    comments = {a for a, b in zip(text.split("\n"), without_comments(text).split("\n"), strict=True) if a != b}
    for line in comments:
        assert line[line.index("/") :].strip("} ") in removed.text
        assert line in added.text or "why" not in line


@given(st.text('"\\/*\n ,}a'))
def test_blanking_comments_moves_nothing_and_spares_strings(text):
    assert len(without_comments(text)) == len(text)
    assert without_comments(json.dumps(text)) == json.dumps(text)


@pytest.mark.parametrize("text", ["", "a = 1", '# mine\r\n[hooks.other]\r\ncommand = "x"  # why\r\n\r\n[z]\r\n'])
def test_a_server_goes_into_toml_and_comes_out_byte_for_byte(text):
    _, removed = check(Settings(Path("config.toml"), text), [SERVER])
    assert removed.text.startswith(text)


@pytest.mark.parametrize("text", YAML)
def test_a_hook_goes_into_any_yaml_layout_and_comes_out_byte_for_byte(text):
    added, _ = check(Settings(Path("config.yaml"), text))
    rewritten = Settings(added.path, "# kept\n" + yaml.safe_dump(added.data() | {"z": 1}))
    removed = remove(rewritten, [(KEYS, is_ours), (SERVER, is_ours)])
    assert removed.text.startswith("# kept\n")
    assert "timeout: 10" not in removed.text


@given(
    st.fixed_dictionaries({}, optional={"a": values, "hooks": hooks, "z": values}),
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.sampled_from([None, (",", ":")]),
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_hook_goes_into_any_json_layout_and_comes_out_byte_for_byte(data, indent, separators, ascii_only, newline):
    text = json.dumps(data, indent=indent, separators=separators, ensure_ascii=ascii_only).replace("\n", newline)
    added, removed = check(Settings(Path("settings.json"), text))
    assert json.loads(added.text).get("z") == json.loads(removed.text).get("z") == data.get("z")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"a": 1,}'),
        ("a.json", "[]"),
        ("a.json", '{"a": 1} // private-words'),
        pytest.param("a.json", "[" * 100_000, id="deep"),
        ("a.toml", "key = private-words"),
        ("a.json", '{"hooks": []}'),
        ("a.json", '{"hooks": {"start": "x"}}'),
        ("a.yaml", "key: [private-words"),
        ("a.yaml", "base: &b\n  start: [x]\nhooks: *b\n"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_refused_by_name(name, text):
    with pytest.raises(UsageError, match=name) as caught:
        add(Settings(Path(name), text), KEYS, ITEM)
    assert "private-words" not in str(caught.value)


def test_a_file_that_the_agent_wrote_since_it_was_read_is_left_alone(tmp_path):
    (path := tmp_path / "settings.json").write_text("newer")
    with pytest.raises(NightcapError, match="left alone"):
        apply(Connection("claude", str(tmp_path), ""), Edit(path, "older", "ours"))
    assert path.read_text() == "newer"


own_text = st.lists(st.sampled_from(["note", "é" * 300, "\n", "\r\n", " ", "§", "\n§\n"])).map("".join)
copies = st.lists(st.integers(0, 10**90).map(lambda n: seal(f"Rule {n}.")), unique=True, max_size=30)


@given(own_text, copies, copies)
def test_copies_in_a_hermes_file_leave_room_and_come_out_without_trace(text, first, second):
    filled = hermes.merged(text, first, 1375)
    assert filled == text or len(filled.strip()) <= 1375 * 0.8
    assert hermes.merged(filled, first, 1375) == filled
    assert hermes.merged(hermes.merged(filled, second, 1375), [], 1375) == text


@given(own_text, copies, copies)
def test_copies_in_an_index_come_out_without_trace(text, first, second):
    filled = claude.merged(text, first)
    assert claude.merged(filled, first) == filled
    assert claude.merged(claude.merged(filled, second), []) == text


@pytest.mark.parametrize(("own", "width"), [(0, 10), (140, 10), (10, 900)])
def test_an_index_stays_well_within_what_claude_code_loads(own, width):
    filled = claude.merged("- mine\n" * own, [seal(f"{n} {'😀' * width}") for n in range(300)])
    assert own < filled.count("\n") <= 150
    assert len(filled.encode("utf-16")) / 2 < 20_000
