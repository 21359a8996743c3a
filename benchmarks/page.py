"""Times each view of `nightcap view` against `nightcap list`, on the same memory."""

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks.figure import Figure, Settings, require
from benchmarks.machine import Machine, Timed, fastest
from benchmarks.synthetic import write_rules


def page(settings: Settings) -> Iterator[Figure]:
    machine, size = Machine(settings.folder), settings.scaled(3000)
    write_rules(machine.transcripts, size, machine.project)
    machine.run()
    entries = machine.nightcap("list", "--json").json()
    require(len(entries) >= 0.98 * size, "rules were not stored")
    # Each view, with something that it shows only if it has done its work.
    views = {
        "overview": "entry?id=",
        "entries": "entry?id=",
        f"entry?id={entries[0]['id']}": entries[0]["text"],
        "repeats": "<h1>Repeats",
        "review": "<h1>Review",
        "moments": "<h1>Moments",
        "agent?prompt=deploy+the+service": "nightcap-memory",
        "history": "entry?id=",
        "health": "Last run",
    }
    command, opener = [machine.program, "view", "--no-open"], build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def load(address: str) -> Timed:
        start = time.perf_counter()
        body = opener.open(address).read()
        return Timed(time.perf_counter() - start, 0, 0, body, b"")

    with subprocess.Popen(
        [*map(str, command)], env=machine.env, cwd=machine.project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            require(address := server.stdout.readline().decode() if server.stdout else "", "`view` did not start")
            load(address := address.strip())
            loads = (partial(load, urljoin(address, view)) for view in views)
            listing, *loaded = fastest(2 * settings.repeats, partial(machine.nightcap, "list"), *loads)
        finally:
            server.terminate()
    for (view, sign), timed in zip(views.items(), loaded, strict=True):
        require(sign.encode() in timed.stdout, f"{view} did not show its content")
        yield Figure(f"Page, {view.partition('?')[0]}, {size:,} entries", timed.seconds, listing.seconds, "s", 1)
