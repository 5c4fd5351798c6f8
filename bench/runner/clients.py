"""The client processes. One serves many jobs, and sleeps while the others run."""

import json
import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from . import instructions
from .entrants import OTHER_BUILD, Entrant
from .rows import Job

Figures = dict[str, float]

# Their connections would stay for the next job.
LAST_JOBS = ("scale", "footprint", "threads", "waiter", "slow-page")


def libraries_in(folder: Path) -> list[Path]:
    """udapl's two libraries, in a build folder or a folder of installed ones."""
    found = []
    for part, name in (("dat", "libdat.so.1"), ("udapl", "libudapl_tavor.so.1")):
        places = [path for path in (folder / name, folder / part / name) if path.exists()]
        if not places:
            raise FileNotFoundError(f"no {name} in {folder}")
        found.append(places[0].absolute())
    return found


class ClientFailed(Exception):
    pass


class Clients:
    def __init__(self, programs: Path, newest: Path | None, other_build: list[Path]) -> None:
        self._programs = programs
        self._newest = newest
        self._other_build = other_build
        self._running: dict[tuple[str, ...], subprocess.Popen[str]] = {}

    def can_run(self, entrant: Entrant) -> bool:
        built = (self._programs / entrant.program).exists()
        return built and (self._newest is not None or not entrant.newest)

    def command_line(self, entrant: Entrant, job: Job) -> str:
        """The shell command that takes the same measurement alone."""
        return shlex.join([*self._command(entrant, job), *self._request(entrant, job)])

    def measure(self, entrant: Entrant, job: Job, ms: int) -> tuple[str, Figures]:
        """The library's version, and the figures. A client ends itself if a job stalls."""
        command = self._command(entrant, job)
        if job.work == "instructions":
            try:
                return "", {"instructions": instructions.for_a_message(command)}
            except (OSError, subprocess.SubprocessError) as error:
                raise ClientFailed(error) from error
        if command not in self._running:
            self._running[command] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                text=True, errors="replace")
        client = self._running[command]
        assert client.stdin and client.stdout
        with suppress(BrokenPipeError):  # It will have said why.
            request = " ".join([*self._request(entrant, job), f"ms={ms}\n"])
            os.write(client.stdin.fileno(), request.encode())
        said = []
        for line in client.stdout:
            if line.startswith("{"):
                figures = json.loads(line)
                if job.work in LAST_JOBS:
                    self._stop(command)
                return figures.pop("version"), figures
            said.append(line.strip())
        self._stop(command)
        raise ClientFailed(said[0] if said else f"exit status {client.returncode}")

    def stop_all(self) -> None:
        for command in list(self._running):
            self._stop(command)

    def _stop(self, command: tuple[str, ...]) -> None:
        self._running.pop(command).communicate()

    def _command(self, entrant: Entrant, job: Job) -> tuple[str, ...]:
        environment = entrant.environment.split()
        if entrant.newest:
            environment.append(f"LD_LIBRARY_PATH={self._newest}/lib")
        if entrant.stack == OTHER_BUILD:  # The client's own search path beats LD_LIBRARY_PATH.
            environment.append(f"LD_PRELOAD={':'.join(map(str, self._other_build))}")
        env = ["env", *environment] if environment else []
        program = str(self._programs / entrant.program)
        if job.work == "instructions":
            return (*env, *instructions.CALLGRIND, program)
        return (*env, program, *job.words(setup=True), *entrant.setup.split())

    @staticmethod
    def _request(entrant: Entrant, job: Job) -> list[str]:
        if job.work == "instructions":
            return [str(instructions.MANY_ROUNDS)]
        return job.words(setup=False) + entrant.job.split()
