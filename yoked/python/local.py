"""A site in a folder of this machine.

Each call is answered by a process of its own, as a command is. Django can be set up only once in a
process, takes over its logging, and refuses to work beside a notebook's event loop. This way a
program may open several sites, and holds no lock on any of them between its calls.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from tablefiles.errors import InputError
from yoked.ops.data_dir import data_dir, holds_site
from yoked.python.sites import Record, Site

REFUSED = 3
"""The exit status with which the output is the message of an InputError."""

_PROGRAM = """
import sys
sys.path[:] = sys.argv[1:]
from yoked.python.local_process import main
main()
"""


def open_site(folder: str | os.PathLike[str] | None = None) -> Site:
    """The site whose data folder this is; by default, that of the `yoked` command. It has the
    rights of that command, and reads the same variables, such as those of providers."""
    path = Path(folder).expanduser().resolve() if folder else data_dir()
    if not (path.is_dir() and holds_site(path)):
        raise InputError(
            f"{path} holds no site. Name the folder that YOKED_DATA_DIR names for the `yoked` "
            "command, which by default is ~/.yoked."
        )
    return Site(_Local(path), str(path))


class _Local:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def studies(self) -> list[Record]:
        return list(json.loads(ask(self.folder, "studies")))

    def trials(self, study: str, query: Record) -> bytes:
        return ask(self.folder, "trials", study, query)

    def results(self, study: str, query: Record) -> bytes:
        return ask(self.folder, "results", study, query)

    def runs(self, study: str) -> list[Record]:
        return list(json.loads(ask(self.folder, "runs", study)))

    def run_model(self, study: str, settings: Record) -> Record:
        return dict(json.loads(ask(self.folder, "run_model", study, settings)))


def ask(folder: Path, *request: Any) -> bytes:
    """Have the function of `local_answers` that the request names first take the rest."""
    variables = {**os.environ, "YOKED_DATA_DIR": str(folder)}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # it is interrupted once, by the end of its input
    ) as process:
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            output = process.stdout.read()
        except KeyboardInterrupt:
            process.stdin.close()
            process.stdout.read()  # a run stores the replies that are paid for, and pauses
            process.wait()
            raise
        status = process.wait()
    if status == REFUSED:
        raise InputError(output.decode())
    if status:
        raise RuntimeError(f"Yoked failed with the exit status {status}; see its output above.")
    return output
