"""Runs dapltest processes for the tests. The environment names the programs and the adapter."""

import os
import queue
import re
import subprocess
import threading
import unittest

ADAPTER = os.environ.get("UDAPL_TEST_ADAPTER", "local")
DEADLINE = 60 * int(os.environ.get("UDAPL_TEST_PATIENCE", "1"))
PASSED, BAD_USAGE, FAILED = 0, 1, 2
PING_PONG = "client SR 256 server SR 256"


class Process:
    """A running command, whose output can be awaited."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.popen = subprocess.Popen(
            command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
        )
        self.output = ""
        self._lines: queue.Queue[str] = queue.Queue()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self) -> None:
        assert self.popen.stdout
        with self.popen.stdout as stream:
            for line in stream:
                self._lines.put(line)
        self._lines.put("")

    def await_line(self, pattern: str) -> re.Match[str]:
        """Reads on until a line matches."""
        while line := self._lines.get(timeout=DEADLINE):
            self.output += line
            if match := re.search(pattern, line):
                return match
        raise AssertionError(f"no line matches {pattern!r} in:\n{self.output}")

    def finish(self, status: int = PASSED, pattern: str = "") -> str:
        """Expects this exit status and a match in the output, which it returns."""
        found = self.popen.wait(DEADLINE)
        self._reader.join()
        while not self._lines.empty():
            self.output += self._lines.get()
        if found != status or not re.search(pattern, self.output, re.MULTILINE):
            raise AssertionError(
                f"{self.popen.args!r}: wanted status {status} and {pattern!r}, "
                f"got {found} and:\n{self.output}"
            )
        return self.output

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()


class Case(unittest.TestCase):
    def spawn(self, command: list[str], **environment: str) -> Process:
        process = Process(command, environment)
        self.addCleanup(process.kill)
        return process

    def dapltest(self, words: str, faults: str = "", **environment: str) -> Process:
        """With `faults` (see faults.cpp), the process misbehaves."""
        program = os.environ["FAULTY_DAPLTEST" if faults else "DAPLTEST"]
        return self.spawn([program, *words.split()], FAULTS=faults, **environment)


class ServerCase(Case):
    """A test that has a server of its own."""

    def start_server(self, options: str = "", faults: str = "") -> None:
        self.server = self.dapltest(f"-T S -D {ADAPTER} -n 0 {options}", faults)
        self.host, self.qualifier = self.server.await_line(r"on (\S+), qualifier (\d+)").groups()
        self.server.await_line(f"^Dapltest: Service Point Ready - {ADAPTER}$")

    def client(self, test: str, words: str = "", faults: str = "") -> Process:
        return self.dapltest(
            f"-T {test} -D {ADAPTER} -s {self.host} -n {self.qualifier} {words}", faults
        )

    def quit_server(self, status: int = PASSED) -> None:
        self.client("Q").finish()
        self.server.finish(status, "Exiting")

    def check_server_works(self) -> None:
        self.client("T", f"-i 3 {PING_PONG}").finish(PASSED, "Total WQE")
