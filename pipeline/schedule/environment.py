"""What a timer's run knows of the person's shell: the timer's own variables, and the private `env` file."""

import os
import pwd
import re
import shutil
from contextlib import suppress

from dotenv import dotenv_values, set_key

from pipeline.agents import agent_variables
from pipeline.home.paths import Home
from pipeline.models.endpoint import PROXY_VARIABLES
from pipeline.models.programs import PROGRAMS, RUNTIME

_BARE_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("CODEX_CA_CERTIFICATE", "GIT_SSL_CAINFO"),
)
_CONNECTION = (*PROXY_VARIABLES, "NO_PROXY", "no_proxy", "GIT_SSH", "GIT_SSH_COMMAND")
# By these, git finds its settings and the credentials for a sync.
_SESSION = ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK")
# Such a socket ends with this login. Where the scheduler knows the current one, ours must not hide it.
_ONE_LOGIN = re.compile(r"/ssh-\w+/agent\.|/com\.apple\.launchd\.|/\.ssh/agent/|/vscode-ssh-auth|/auth-agent\d")


def _from_shell(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def user_variables() -> dict[str, str]:
    """A login in the macOS Keychain is found by the user's name."""
    name = os.environ.get("USER") or os.environ.get("LOGNAME")
    with suppress(KeyError):
        name = name or pwd.getpwuid(os.getuid()).pw_name
    return {"USER": name, "LOGNAME": name} if name else {}


def timer_variables(home: Home) -> dict[str, str]:
    """These go into the timer's files, which others may read, so none of them is a secret."""
    tools = (os.path.abspath(path) for tool in ("git", "ssh", *PROGRAMS, RUNTIME) if (path := shutil.which(tool)))
    folders = dict.fromkeys([*(f for f in map(os.path.dirname, tools) if f not in _BARE_PATH), *_BARE_PATH])
    session = {name: value for name, value in _from_shell(_SESSION).items() if not _ONE_LOGIN.search(value)}
    ours = {"NIGHTCAP_HOME": str(home.root), "PATH": os.pathsep.join(folders)}
    return ours | user_variables() | agent_variables() | session


def network_variables() -> dict[str, str]:
    """How this shell reaches the network. A proxy's address can hold a password, so these are private."""
    certificates = {name: os.path.abspath(path) for name, path in _from_shell(_CERTIFICATES).items()}
    return _from_shell(_CONNECTION) | certificates


def private_variables(home: Home) -> dict[str, str]:
    saved = dotenv_values(home.env, interpolate=False, encoding="utf-8-sig") if home.env.exists() else {}
    return {name: value for name, value in saved.items() if value is not None}


def save_private(home: Home, variables: dict[str, str]) -> None:
    for name, value in variables.items():
        home.env.touch()
        home.env.chmod(0o600)
        set_key(home.env.resolve(), name, value)
