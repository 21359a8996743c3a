import random
import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.text.redact import ends_are_clean, redact
from tests.text.credentials import HARMLESS, KEY_PLACES, PASSWORD_PLACES, PASSWORDS, PLAIN

HEX = "0123456789abcdef"


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


TOKENS = [
    *(
        prefix + noise(length)
        for prefix, length in {
            "sk-": 48, "sk-proj-": 120, "sk-ant-api03-": 95, "sk_live_": 24, "whsec_": 32, "ghp_": 36, "gho_": 36,
            "github_pat_": 82, "glpat-": 20, "xoxb-1234567890-1234567890-": 24, "hf_": 34, "gsk_": 52, "xai-": 80,
            "npm_": 36, "pypi-AgEI": 70, "AIza": 35, "ya29.": 90, "GOCSPX-": 28, "hvs.": 90, "dckr_pat_": 27,
            "lin_api_": 40, "tskey-auth-": 40, "123456789:AA": 33, "r8_": 37, "pplx-": 48,
        }.items()
    ),
    "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "SG." + noise(22) + "." + noise(43),
    "dop_v1_" + noise(64, HEX),
    "shpat_" + noise(32, HEX),
    "ghp_" + "a1" * 18,
    "sk-" + string.ascii_lowercase,
    "eyJ" + noise(30) + ".eyJ" + noise(60) + "." + noise(43),
]  # fmt: skip


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:8])
def test_a_provider_token_is_removed_whole_wherever_it_stands(token):
    assert redact(f"use {token}. Or\\n{token}") == "use [redacted]. Or\\n[redacted]"


def wrongly_redacted(cases):
    results = ((redact(place.replace("§", value)), place.replace("§", "[redacted]")) for place, value in cases)
    return [result for result, expected in results if not result == expected == redact(expected)]


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_is_removed_and_its_surroundings_stay(password):
    assert wrongly_redacted((place, password) for place in PASSWORD_PLACES) == []


@pytest.mark.parametrize("key", [noise(40), noise(32, HEX)])
def test_a_key_with_no_known_prefix_is_removed_by_its_place(key):
    assert wrongly_redacted((place, key) for place in KEY_PLACES) == []


def test_a_plain_value_is_removed_where_nothing_else_could_stand():
    assert wrongly_redacted(PLAIN) == []


def test_a_very_long_value_is_removed_whole():
    assert redact(f"API_TOKEN={noise(5000)} next") == "API_TOKEN=[redacted] next"


@pytest.mark.parametrize(
    "label", ["here is the api key", "| user | password |\n" + "| ana | none |\n" * 200 + "| bo |"]
)
def test_an_end_is_not_clean_when_its_secret_is_announced_further_up(label):
    middle = "collected 14 items\n" * 200
    value = f" {noise(20)} |" if "|" in label else f"\n{noise(20)}"
    assert ends_are_clean(middle + "done", 10)
    assert not ends_are_clean(middle + label + value, 10)


@pytest.mark.parametrize("words", ["password ", "密码", "pin token 1234 is admin\n"])
def test_a_secret_among_many_credential_words_is_still_removed(words):
    crowd, secrets = words * 400, (PASSWORDS[0], "swordfish", "correct-horse-battery-staple")
    cleaned = redact("".join(f"{crowd}\nthe password is {secret}.\n" for secret in secrets) + crowd)
    assert cleaned.count("the password is [redacted].") == len(secrets)


def test_cookies_are_removed():
    assert redact(f"Cookie: theme=dark; sid={noise(30)}\nHost: a") == "Cookie: [redacted]\nHost: a"


@pytest.mark.parametrize("newline", ["\n", "\\n", "\r\n    ", "\n    12→"])
@pytest.mark.parametrize("part", [slice(None), slice(0, 3), slice(1, None)], ids=["whole", "head", "tail"])
def test_a_private_key_is_removed_even_in_part(newline, part):
    lines = ["-----BEGIN RSA PRIVATE " + "KEY-----", noise(64), noise(63), "Ab3=", "-----END RSA PRIVATE " + "KEY-----"]
    assert redact(f"before: {newline.join(lines[part])}\nafter it") == "before: [redacted]\nafter it"


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_passes_unchanged(text):
    assert redact(text) == text


PIECES = ["password", "token", "admin", "密码", "İ", "hunter" + "2", TOKENS[0], PASSWORDS[0], ": ", " is ", "://", "--"]
PIECES += "= \"'\n@.|,/"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join))
def test_what_is_not_removed_stays_as_it_was(text):
    assert re.fullmatch(".+".join(map(re.escape, redact(text).split("[redacted]"))), text, re.DOTALL)


@given(
    st.sampled_from(
        ["Never log the password", "Ask for the PIN", "Rotate the API key", "Log in as admin", "不要记录密码"]
    ),
    st.sampled_from(["", ".", ":"]),
    st.text("0123456789abcdefghjkmnpqrstvwxyz", min_size=6, max_size=6),
)
def test_an_entry_s_tag_is_never_taken_for_the_value(text, end, id_):
    lines = f"- {text}{end} [m:{id_} stated 2026-12-01 same={id_}]\n" * 2
    assert redact(lines) == lines
