import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.memory.index import Index
from pipeline.text.support import Basis, unsupported
from pipeline.text.terms import terms, values
from tests.memory.test_properties import entry

BITS = ["port ", "80", ",000", "--x", "a/b", ".", "`", "forty", "-", " ", "unless ", "测试", "é", "<=", "_", "'s", ": "]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Keep forty-five days, or 1,000 rows.", {"45", "1000"}),
        ("Pass --dry-run to ./bin/ship.", {"--dry-run", "./bin/ship"}),
        ("Set max_age in app.toml, e.g. read/write.", {"max_age", "app.toml"}),
        ("Use one `pnpm` lockfile, no <= sign.", {"pnpm", "<="}),
        ("端口是8080。", {"8080"}),
    ],
)
def test_values_are_numbers_paths_flags_identifiers_and_code(text, found):
    assert values(text) == found


@settings(max_examples=200)
@given(st.lists(st.sampled_from(BITS), max_size=12).map("".join))
def test_a_text_bears_itself_out(text):
    assert not terms(text) or unsupported(text, Basis([text])) == ""


def test_the_index_finds_a_rule_among_many_like_it():
    index = Index(entry(f"m:{n:06}", f"Service s{n} listens on port {7000 + n}.") for n in range(1000))
    assert index.near("Service s17 listens on port 9000.")[0].id == "m:000017"
