"""A real cron daemon runs the job, in namespaces where this machine's crontabs cannot be seen."""

import os
import shutil
import subprocess

import pytest

from tests.conftest import day
from tests.interop.programs import interop

# The line is changed to run every minute, so that the test need not wait an hour.
SCRIPT = """
set -e
mount -t tmpfs tmpfs /var/spool/cron/crontabs
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /etc/cron.d
mount --bind /dev/null /etc/crontab
printf 'MAILTO=""\\n# mine\\n0 0 31 2 * true\\n' | crontab -
"$1" schedule cron >&2
crontab -l | sed '/nightcap/s/^[0-9]*/*/' | crontab -
/usr/sbin/cron -f &
for _ in $(seq 150); do [ -e "$NIGHTCAP_HOME/run.log" ] && break; sleep 1; done
"$1" schedule --remove >&2
crontab -l
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="a cron daemon needs root")
@interop
def test_cron_runs_the_job_from_odd_paths_and_the_crontab_is_restored(nightcap, tmp_path):
    nightcap.home = tmp_path / "it's 100% née"
    program = tmp_path / "my 5% $bin" / "nightcap"
    program.parent.mkdir()
    shutil.copy(nightcap.command[0], program)
    nightcap.env["NIGHTCAP_HOME"] = str(nightcap.home)
    nightcap.configure(max_age_days=36500)
    nightcap.session("one", "From now on, always write “größe” in the labels.", at=day(-400))
    done = subprocess.run(
        ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-c", SCRIPT, "sh", program],
        env=nightcap.env,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (done.returncode, done.stdout) == (0, 'MAILTO=""\n# mine\n0 0 31 2 * true\n'), done.stderr
    assert "“größe”" in (nightcap.home / "run.log").read_text()
    assert len(nightcap.texts()) == 1
