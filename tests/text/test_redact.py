import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.text.redact import redact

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
PASSWORD_PLACES = [
    "DB_PASSWORD={}",
    "export PGPASSWORD='{}' && psql",
    "SMTP_PASS={}\nPORT=25",
    '{{"password": "{}", "user": "ana"}}',
    '{{\\"password\\": \\"{}\\"}}',
    "db:\n  password: {}\n  port: 5432",
    'connect(user="ana", password="{}")',
    "Server=db;Password={};Database=shop",
    "<password>{}</password>",
    "**Password:** {}",
    "postgres://ana:{}@db.example.org:5432/shop",
    "redis://:{}@localhost",
    "login --password {} --verbose",
    "mysql -u root -p{} shop",
    "curl -s -u ana:{} https://example.org",
    "sshpass -p {} ssh db",
    "CREATE USER ana IDENTIFIED BY '{}';",
    "the password is {}.",
    "The password for the staging database is `{}`, keep it safe",
]
KEY_PLACES = [
    "AWS_SECRET_ACCESS_KEY={}",
    "STRIPE_KEY={}",
    "API_KEY_PROD={}",
    "const apiKey = '{}';",
    "client_secret: {}",
    "https://example.org/a?access_token={}&page=2",
    "https://{}@example.org/a.git",
    "Authorization: Basic {}",
    'curl -H "Authorization: Bearer {}" x',
    "X-Api-Key: {}",
    "deploy --api-key={}",
    "my API key is {}",
    "https://hooks.slack.com/services/{}",
]
HARMLESS = [
    "max_tokens = 5000",
    "Never log the token. It cost 1,200 tokens.",
    "- Keep the password out of logs. [m:7f3k2a stated 2026-12-01]",
    "The password is stored in 1Password; the token is short-lived; the password is bcrypt-hashed.",
    f"commit {noise(40, HEX)}, id 123e4567-e89b-12d3-a456-426614174000, the cache key is {noise(40, HEX)}",
    "password: op://UnreadSession/db/password",
    "API_KEY=$OPENAI_API_KEY TOKEN=${TOKEN} PASSWORD=<password> SECRET=your-secret-here KEY=sk-xxxxxxxxxxxxxxxxxxxx",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'password = os.environ["DB_PASSWORD"]\ntoken = self.token\npassword: str\nlogin(password=password)',
    "auth: &AuthInfo,\nincremental_authorization::PaymentIncrementalV2",
    "PASSWORD_FILE=/run/secrets/db PWD=/srv/shop TOKEN_TTL=3600",
    "--- PASS: TestEndedOver24Hours (0.00s)",
    "mysql -u root -p shop; mkdir -p a/b; docker login --password-stdin; use the --password flag",
    "https://example.org:8080/a@b git@example.org:a/b.git postgres://ana:${PASSWORD}@db",
    "task-management-and-scheduling, sk-learn-compatible-estimators, hf_hub_download_with_retries",
    "Use Bearer authentication. Authorization: Bearer $TOKEN",
    'if line == "-----BEGIN PRIVATE ' + 'KEY-----": parse(line)',
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:8])
def test_a_provider_token_is_removed_whole_wherever_it_stands(token):
    assert redact(f"use {token}. Or\\n{token}") == "use [redacted]. Or\\n[redacted]"


@pytest.mark.parametrize("place", PASSWORD_PLACES)
@pytest.mark.parametrize("password", ["hunter" + "2", "Tr0ub" + "4dor&3", "p@ss" + "W0rd!", noise(24)])
def test_a_password_is_removed_and_its_surroundings_stay(place, password):
    assert redact(place.format(password)) == place.format("[redacted]") == redact(place.format("[redacted]"))


@pytest.mark.parametrize("place", KEY_PLACES)
@pytest.mark.parametrize("key", [noise(40), noise(32, HEX)])
def test_a_key_with_no_known_prefix_is_removed_by_its_place(place, key):
    assert redact(place.format(key)) == place.format("[redacted]")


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


PIECES = ["password", "token", "=", ": ", " is ", " ", '"', "'", "\n", "://", "@", "--", ".", "hunter" + "2", TOKENS[0]]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)
