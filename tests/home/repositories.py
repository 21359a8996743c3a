"""Makes real git repositories."""

import subprocess

SHOP = "https://example.com/dev/shop.git"


def git(folder, *arguments, text=True):
    settings = ("user.name=Dev", "user.email=dev@example.com", "protocol.file.allow=always", "core.fsync=none")
    command = ["git", *(word for setting in settings for word in ("-c", setting)), "-C", folder, *arguments]
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=text).stdout


def repository(folder, remote=None, message=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--template=", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", message or f"Start {folder}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(source, folder, remote=None):
    """With `remote` as its origin, or with none."""
    git(source, "clone", "--no-local", source, folder)
    git(folder, "remote", *(("set-url", "origin", remote) if remote else ("remove", "origin")))
    return folder
