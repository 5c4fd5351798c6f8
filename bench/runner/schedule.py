"""Takes the measurements in rounds. In each, a job's entrants run one straight after another."""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from statistics import median

from .clients import ClientFailed, Clients
from .entrants import PEERS, Entrant, entrants
from .results import ANYWHERE, ENOUGH_RUNS, Results, Run, placement_at
from .rows import COUNT, CROWD, Job, Row, find_row

# A new process gets other pages, and other luck; but a peer takes 0.4 s to start.
TURNS_OF_A_PROCESS = 5
# A run is taken again if the CPUs moved, or another program had one of them.
ATTEMPTS = 3
SECONDS_FOR_ATTEMPTS = 0.5


@dataclass(frozen=True)
class Task:
    row: Row
    rounds: int
    ms: int


def plan(rows: list[Row], rounds: int | None, ms: int | None) -> list[Task]:
    """A task for each job that the rows, or the rows that they are judged against, need."""
    tasks: dict[Job, Task] = {}
    for row in rows:
        others = [find_row(row.job.transport, target.row) for target in row.targets if target.row]
        for needed in (*others, row):
            # Memory and instructions are the same in every run, and slow to count.
            steady = needed.group == CROWD or needed.unit == COUNT
            task = Task(needed, 1 if steady else rounds or needed.rounds or needed.group.rounds,
                        ms or needed.ms or needed.group.ms)
            tasks.setdefault(needed.job, task)
    return sorted(tasks.values(), key=lambda task: task.row.job.transport)


def retired(runs: list[Run], job: Job, placement: str) -> set[Entrant]:
    """Entrants not worth more time: those that keep failing, or trail their stack's best."""
    failures = [run.entrant for run in runs if run.failure]
    times: dict[Entrant, list[float]] = defaultdict(list)
    for run in runs:
        if run.counts(job, placement if job.pinned else ANYWHERE):
            times[run.entrant].append(run.figures.get("connect_ns", run.figures["ns"]))
    dropped = {entrant for entrant in failures if failures.count(entrant) >= 2}
    for entrant, own in times.items():
        leader = min(median(times[other]) for other in times if other.stack == entrant.stack)
        margin = {1: 4.0, 2: 1.6, 3: 1.3}.get(len(own), 1.1)
        if job.work in ("scale", "all-to-all"):
            # These runs are slow to set up, and give several figures. Every entrant gets enough of
            # them, and then only the better peer goes on.
            if entrant.stack not in PEERS or len(own) < ENOUGH_RUNS:
                continue
            leader = min(median(times[other]) for other in times if other.stack in PEERS)
        if min(own) > margin * leader:
            dropped.add(entrant)
    return dropped


class Schedule:
    def __init__(self, clients: Clients, results: Results, stacks: Collection[str]) -> None:
        self._clients = clients
        self._results = results
        self._stacks = stacks
        self._placement = "near"
        self._order = random.Random(0)

    def entrants(self, job: Job) -> list[Entrant]:
        return [entrant for entrant in entrants(job)
                if entrant.stack in self._stacks and self._clients.can_run(entrant)]

    def run(self, tasks: list[Task], seconds: float) -> bool:
        """Tops up the results. Returns whether they were complete before the time ran out."""
        def share_done(task: Task) -> float:
            return min(self._results.rounds(task.row.job) / task.rounds, 1)

        start = time.monotonic()
        # Tasks with few rounds are spread over the whole run, to meet every placement.
        for turn in count(1):
            least = min(map(share_done, tasks))
            if least == 1:
                break
            done = sum(map(share_done, tasks)) / len(tasks)
            print(f"{done:4.0%} measured after {time.monotonic() - start:3.0f} s; "
                  f"CPUs: {self._placement}", file=sys.stderr)
            for task in [task for task in tasks if share_done(task) == least]:
                if time.monotonic() - start > seconds:
                    return False
                self._run_round(task)
            if turn % TURNS_OF_A_PROCESS == 0:
                self._clients.stop_all()
        return True

    def _run_round(self, task: Task) -> None:
        job = task.row.job
        if sys.stderr.isatty():
            print(f"\033[K     {job.transport} {task.row.name}", end="\r", file=sys.stderr)
        dropped = retired(self._results.runs(job), job, self._placement)
        field = [entrant for entrant in self.entrants(job) if entrant not in dropped]
        self._order.shuffle(field)
        self._results.add_round(job, [self._run_one(entrant, task) for entrant in field])
        if sys.stderr.isatty():
            print("\033[K", end="", file=sys.stderr)

    def _run_one(self, entrant: Entrant, task: Task) -> Run:
        job = task.row.job
        deadline = time.monotonic() + SECONDS_FOR_ATTEMPTS
        for _ in range(ATTEMPTS):
            try:
                run = Run(entrant, time.time(), *self._clients.measure(entrant, job, task.ms))
            except ClientFailed as failure:
                print(f"{self._clients.command_line(entrant, job)}\n  {failure}", file=sys.stderr)
                return Run(entrant, time.time(), "", {}, str(failure))
            if not job.pinned:
                break
            self._placement = placement_at(run.figures["crossing_after"])
            if run.placement() and not run.figures["disturbed"]:
                break
            if time.monotonic() > deadline:
                break
        return run
