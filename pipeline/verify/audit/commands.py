"""Finds the commands that a sentence tells one to run and that are not installed."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.verify.audit.login import login_path, shell_path
from pipeline.verify.audit.prose import CODE, Sentence

_TOOL = re.compile(
    r"git|gh|glab|hg|svn|jj|make|cmake|ninja|bazel|just|npm|npx|pnpm|yarn|bunx?|deno|node|python[\d.]*|pip[3x]?|uvx?"
    r"|poetry|pdm|pipenv|hatch|cargo|rustup|rustc|go|java|mvn|gradle|sbt|dotnet|ruby|gem|bundle|php|composer|mix|swift"
    r"|flutter|dart|zig|docker|docker-compose|podman|kubectl|helm|kustomize|minikube|terraform|terragrunt|tofu|pulumi"
    r"|ansible(?:-playbook)?|vagrant|packer|aws|gcloud|gsutil|az|flyctl|heroku|psql|mysql|sqlite3|redis-cli|mongosh"
    r"|curl|wget|rsync|jq|yq|rg|brew|mise|asdf|direnv|nix|tmux|ffmpeg|pandoc|hugo|protoc|shellcheck|golangci-lint"
)
# These are mostly installed inside a project, so their absence shows only when we can look there.
_PROJECT_TOOL = re.compile(
    r"pytest|ruff|mypy|black|isort|flake8|pylint|pyright|tox|nox|alembic|uvicorn|pre-commit|eslint|prettier|tsc|tsx"
    r"|jest|vitest|vite|webpack|playwright|cypress|prisma|turbo|nx|biome|oxlint|wrangler|rails|rake|rspec|rubocop"
)
# Shell syntax and functions, and subcommands that people quote without their program.
_NO_PROGRAM = re.compile(
    r"cd|set|unset|export|source|alias|eval|exec|read|type|command|declare|local|typeset|ulimit|umask|shopt|setopt|trap"
    r"|wait|jobs|history|hash|complete|bind|return|exit|if|for|while|time|nvm|sdk|rvm|conda|mamba|module|workon|sudo"
    r"|add|apply|branch|build|check|checkout|cherry-pick|clean|clone|commit|compose|config|deploy|dev|fetch|get|init|lint"
    r"|list|log|logs|merge|migrate|pull|push|rebase|reset|restore|run|serve|show|start|stash|status|switch|sync|tag|up"
    r"|down|update|worktree|clippy|format|publish|plan|audit"
)
_COMMAND = re.compile(r"(?:\$ )?(?:[A-Z_]+=\S* +)*(?P<program>[a-z][a-z\d_+-]+(?:\.\d+)?) +(?P<arguments>[^\s=:({].*)")
_FLAG = re.compile(r"(?:^| )(?:--[a-z][\w-]+|-[A-Za-z]+)(?:[ =]|$)")
_OWN_PATH = re.compile(
    r"(?i)\b(?:alias|function|subcommand|venv|virtualenv|activat\w+|nix|install|(?:hook|script)s? runs?)\b"
)
_PROJECT_PROGRAMS = ("node_modules/.bin", ".venv/bin", "venv/bin", "vendor/bin", "bin", "scripts", ".")
_MANIFESTS = "package.json pyproject.toml requirements*.txt Gemfile Cargo.toml *mise.toml .tool-versions *.nix"
_SHELL_FILES = ".*shrc .*profile .*aliases .zshenv .config/fish/config.fish"


def missing_commands(sentence: Sentence, root: Path | None) -> Iterator[tuple[str, str]]:
    """Each command with the program that it lacks."""
    for code in CODE.finditer(sentence.text):
        command = _COMMAND.fullmatch(code[1].strip())
        if not command or not _is_command(command["program"], command["arguments"], root):
            continue
        if sentence.elsewhere or _OWN_PATH.search(sentence.prose) or not sentence.vouches_for(*code.span()):
            continue
        if not _may_be_installed(command["program"], root):
            yield command[0], command["program"]


def _is_command(program: str, arguments: str, root: Path | None) -> bool:
    if _NO_PROGRAM.fullmatch(program):
        return False
    if _PROJECT_TOOL.fullmatch(program):
        return root is not None
    # `go func()` is code and `go 1.22` is a version.
    return bool(_FLAG.search(arguments) or (_TOOL.fullmatch(program) and not re.match(r"v?\d|[<>^~]|\S*\(", arguments)))


def _may_be_installed(program: str, root: Path | None) -> bool:
    if shutil.which(program):
        return True
    name = re.escape(program)
    if root:
        folders = [folder for place in _PROJECT_PROGRAMS for folder in (root / place, *root.glob(f"*/{place}/"))]
        if shutil.which(program, path=os.pathsep.join(map(str, folders))):
            return True
        if _mentioned(rf"(?<![\w-]){name}(?![\w-])", root, _MANIFESTS.split()):
            return True
    if _mentioned(rf"\b(?:alias|function|abbr) +{name}\b|\b{name} *\(\)", Path.home(), _SHELL_FILES.split()):
        return True
    return shell_path() is None or bool(shutil.which(program, path=login_path()))


def _mentioned(pattern: str, folder: Path, names: Iterable[str]) -> bool:
    files = (file for name in names for file in folder.glob(name) if file.is_file() and os.access(file, os.R_OK))
    return any(re.search(pattern, file.read_text("utf-8", "replace")) for file in files)
