"""Throwaway servers on loopback, for benchmarks and for the tests of faults."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg

BIN = Path(sys.executable).parent
ENTRYPOINT = Path(__file__).parent.parent / "docker" / "entrypoint.sh"
STUDY = """
slug = "study"
blocks = [{{items = "{items}", file = "{file}", protocol = "confidence-keep"}}]
cohorts = [{{name = "people"{more}}}]
"""
PORTS = range(20_000, 32_768)  # below those that the system gives to whoever asks for any port

_reservations: list[socket.socket] = []


def free_port() -> int:
    """A port that stays free while its server starts or restarts. Until this process ends, it holds
    the same number for UDP, which tells others who call this that the port is taken."""
    for port in random.SystemRandom().sample(PORTS, 100):
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return port
    raise OSError(f"No free port was found from {PORTS[0]} to {PORTS[-1]}.")


def wait_for(ready: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s in vain.")
        time.sleep(0.05)


def listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def answers_http(port: int) -> bool:
    """Gunicorn listens for some seconds before a worker has loaded the site."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        try:
            connection.request("GET", "/alive")
            connection.getresponse().read()
        except (OSError, HTTPException):
            return False
    return True


def postgres_programs() -> Path | None:
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).resolve().parent if found else None


class Postgres:
    """With its default, durable settings."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port, self._count = folder, free_port(), 0
        if os.getuid() == 0:
            shutil.chown(folder, "postgres")
        self._run("initdb", "-A", "trust", "-U", "yoked", "-E", "UTF8", "--locale", "C.UTF-8", "-N")
        self.start()

    def _run(self, program: str, *arguments: str) -> None:
        command = [f"{postgres_programs()}/{program}", "-D", str(self.folder / "data"), *arguments]
        user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
        subprocess.run(command, cwd="/", user=user, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-l", str(self.folder / "log"), "-o", options)

    def crash(self) -> None:
        """With no checkpoint, so that the next start has to recover from its log."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    @property
    def pid(self) -> int:
        return int((self.folder / "data" / "postmaster.pid").read_text().split()[0])

    def url(self, name: str = "postgres") -> str:
        return f"postgresql://yoked@127.0.0.1:{self.port}/{name}"

    def new_database(self) -> str:
        self._count += 1
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE site{self._count}")
        return self.url(f"site{self._count}")


@contextmanager
def postgres() -> Iterator[Postgres]:
    with TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        try:
            yield server
        finally:
            server.crash()


class Redis:
    """It stores nothing, so it is empty whenever it starts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self) -> None:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Site:
    """One installation, whose processes start through the container's own entry script.
    `checkout` is another version's folder, with its environment in `.venv`."""

    def __init__(
        self, folder: Path, database: str = "", checkout: Path | None = None, **variables: str
    ) -> None:
        self.bin = checkout / ".venv" / "bin" if checkout else BIN
        self.entrypoint = checkout / "docker" / ENTRYPOINT.name if checkout else ENTRYPOINT
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("YOKED_", "DJANGO_"))}
        self.env = inherited | {"YOKED_DATA_DIR": str(folder), "DATABASE_URL": database}
        self.env |= {"PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}"}
        self.env |= {"YOKED_JOIN_LIMIT": "0", "CELERY_BROKER_URL": "", **variables}
        self.folder, self.log = folder, folder / "log"
        self.processes: list[subprocess.Popen[bytes]] = []
        folder.mkdir(0o700, exist_ok=True)

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *error: object) -> None:
        for process in self.processes:
            self.kill(process)

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(self.bin / "yoked"), *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def yoked(self, *arguments: object) -> str:
        done = self.run(*arguments)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def open_study(
        self, items: str = "awareness-153", places: int | None = None, file: str = ""
    ) -> str:
        """The path of its link."""
        more = f", places = {places}" if places else ""
        (self.folder / "study.toml").write_text(STUDY.format(items=items, file=file, more=more))
        printed = self.yoked("load-study", self.folder / "study.toml", "--open")
        return "/join/" + printed.partition("/join/")[2].split()[0]

    def start(self, *arguments: object, **variables: str) -> "subprocess.Popen[bytes]":
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [self.entrypoint, *map(str, arguments)],
                env=self.env | variables,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def start_web(self, port: int, workers: int = 1) -> "subprocess.Popen[bytes]":
        web = self.start("web", YOKED_BIND=f"127.0.0.1:{port}", WEB_CONCURRENCY=str(workers))
        wait_for(lambda: web.poll() is not None or answers_http(port))
        if web.poll() is not None:
            raise RuntimeError(self.log.read_text())
        return web

    @staticmethod
    def kill(process: "subprocess.Popen[Any]") -> None:
        """With all that it started, and without warning."""
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def family_of(pid: int) -> list[int]:
    try:
        files = list(Path(f"/proc/{pid}/task").glob("*/children"))
    except (FileNotFoundError, ProcessLookupError):  # it has just ended
        files = []
    children = [int(child) for file in files for child in _unless_ended(file).split()]
    return [pid, *(each for child in children for each in family_of(child))]


def cpu_seconds(*pids: int) -> float:
    """Of these processes and those below them, ended ones included."""
    files = (Path(f"/proc/{each}/stat") for pid in pids for each in family_of(pid))
    stats = (_unless_ended(file).rpartition(")")[2] for file in files)
    return sum(sum(map(int, each.split()[11:15])) for each in stats) / os.sysconf("SC_CLK_TCK")


def _unless_ended(file: Path) -> str:
    try:
        return file.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""
