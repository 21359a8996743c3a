from datetime import date
from pathlib import Path

import pytest

from pipeline.verify.audit.findings import findings_in

TODAY = date(2026, 6, 1)


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "shop"
    for name in ("src/app.py", "web/lib/cart.ts", "docs/My Notes/a.md", "node_modules/.bin/localtool"):
        (root / name).parent.mkdir(parents=True)
        (root / name).touch(0o755)
    (root / ".gitignore").write_text("/config/local.*\n")
    # A login shell whose PATH is empty of tools, whatever this machine has installed.
    (shell := tmp_path / "shell").write_text("#!/bin/sh\necho PATH=/nowhere\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    monkeypatch.setenv("PATH", "/nowhere")
    return root


def found(text, root):
    return [(finding.kind, finding.claim) for finding in findings_in(text, root, TODAY)]


@pytest.mark.parametrize(
    ("text", "kind", "claim"),
    [
        ("The deploy script is /opt/shop-tools/deploy.sh.", "path", "/opt/shop-tools/deploy.sh"),
        ("Notes live in `~/notes/shop`.", "path", "~/notes/shop"),
        ("Notes live in `~/My Notes/shop.md`.", "path", "~/My Notes/shop.md"),
        ("Use /nowhere/tools/run.sh for releases.", "path", "/nowhere/tools/run.sh"),
        ("The server config is in src/server.py:12.", "path", "src/server.py"),
        ("See **src/gone.py**.", "path", "src/gone.py"),
        ("Handlers are in `src/handlers/`.", "path", "src/handlers/"),
        ("Seed with `source scripts/seed.sh`.", "path", "scripts/seed.sh"),
        ("Release with `./release.sh patch`.", "path", "./release.sh"),
        ("Never guess the schema; it is in `db/schema.sql`.", "path", "db/schema.sql"),
        ("Deploy to staging with `shipit --env staging`.", "command", "shipit --env staging"),
        ("Use `pnpm install`, not `npm install`.", "command", "pnpm install"),
        ("Don't guess, run `terraform plan`.", "command", "terraform plan"),
        ("Deploy:\n```sh\nshipit -f\n```", "command", "shipit -f"),
        ("If tests fail, run `scripts/reset.sh`.", "path", "scripts/reset.sh"),
        ("The old handler lives in `src/gone.py`.", "path", "src/gone.py"),
        ("Do not forget to run `kubectl apply -f k8s/`.", "command", "kubectl apply -f k8s/"),
        ("Merge freeze until 2026-03-05.", "expired", "until 2026-03-05"),
        ("Do not deploy until 5 March 2026.", "expired", "until 5 March 2026"),
        ("**Deadline:** March 5th, 2026", "expired", "Deadline: March 5th, 2026"),
        ("The migration must be done by 2026-03-05.", "expired", "by 2026-03-05"),
        ("The certificate expires on 2026-05-31.", "expired", "expires on 2026-05-31"),
    ],
)
def test_rot_is_found(root, text, kind, claim):
    assert found(text, root) == [(kind, claim)]


@pytest.mark.parametrize(
    "text",
    [
        "Use `shipit` and `terraform`; a `pending review` is a state.",
        "Write `import numpy as np`, `x = a -b` and `go func()`; we pin `node 22`.",
        "Always `push --force-with-lease`, after `nvm use --lts` and `set -e`.",
        "Lint with `localtool --fix`.",
        "The pre-commit hook runs `vp check --fix`.",
        "Probe `/health`, /api/v1/users, `/static/app.js`, `/home/feed` and /compact.",
        "Files are `src/<name>.py`, `src/*.py`, src/**/*.ts, `$HOME/x.py`, `~/{a,b}/c`, /path/to/x.py, `log/YYYY.md`.",
        "Use and/or, CI/CD, Node.js/Next.js, `origin/main`, `zod/mini` and github.com/a/b/c.md.",
        "See https://example.org/docs/a.md and host:/etc/shop/a.conf.",
        "See src/app.py, `src/app`, `lib/cart.ts`, `./cart.ts` and `/src/app.py`.",
        "`src/old.py` was removed.",
        "If `src/local.py` exists, load it. Read `src/extra.py` if it is around.",
        "We had `src/old.py`. It is gone.",
        "`src/old.py` moved to `src/app.py`.",
        "Never run `yarn add x` or edit ~/shop/a.py.",
        "`docker ps` is not available here.",
        "Create `src/new.py` next. Reports are written to ~/reports/a.csv.",
        "The bundle is `dist/app.js`; settings are in `config/local.toml`.",
        "Name tests after the module, e.g. `tests/test_cart.py`.",
        "On the staging server, settings are in /etc/shop/a.conf. Reload with `shopctl --reload`.",
        "Inside the container the code is at /srv/shop/main.py.",
        "The tool is at /home/someone-else/bin/x, with settings in ~/.x/config.toml.",
        "In the billing repo, see `src/invoice.py`.",
        "## Removed\n- `src/old.py`",
        "Do not use:\n- `yarn add x`",
        "```python\nopen('src/gone.py')\n```",
        "Decided on 2026-01-05; status as of 2026-02-01. [m:7f3k2a stated 2026-01-05]",
        "Rows created before 2024-01-01 must be skipped. We must skip rows created before 2024-01-01.",
        "We used Jenkins until 2025-03-01.",
        "Freeze until 2026-06-01, due 2027-01-01, deadline 2026-13-45.",
    ],
)
def test_what_would_be_a_guess_is_not_reported(root, text):
    assert found(text, root) == []


def test_a_path_cut_at_a_space_is_not_dead(root):
    assert found(f"Read {root}/docs/My Notes first.", root) == []


def test_a_relative_path_needs_a_root_that_is_present(root):
    assert found("See `src/gone.py`.", None) == found("See `src/gone.py`.", root / "gone") == []


def test_an_alias_is_not_a_missing_command(root):
    (Path.home() / ".zshrc").write_text("alias shipit='make ship'\n")
    assert found("Run `shipit --now`.", root) == []


def test_commands_are_unknown_when_the_login_shell_fails(root, monkeypatch):
    monkeypatch.setenv("SHELL", "/nowhere/shell")
    assert found("Run `shipit --now`.", root) == []


def test_rot_is_sure_and_expiry_is_not(root):
    assert [finding.sure for finding in findings_in("See src/gone.py until 2026-01-01.", root, TODAY)] == [True, False]
