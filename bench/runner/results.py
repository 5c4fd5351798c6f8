"""The runs so far, kept in a file of JSON lines if one is given, and their medians."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from .clients import Figures
from .entrants import Entrant
from .rows import Job, Row

# Where the host has put the two CPUs, told by the most time that a cache line takes to cross.
PLACEMENTS = {"one core": 22.0, "near": 130.0, "far": float("inf")}
ANYWHERE = "any"
ENOUGH_RUNS = 3


def placement_at(crossing_ns: float) -> str:
    return next(name for name, most in PLACEMENTS.items() if crossing_ns <= most)


@dataclass(frozen=True)
class Run:
    entrant: Entrant
    time: float
    version: str
    figures: Figures
    failure: str = ""

    @property
    def skipped(self) -> bool:
        return self.failure.startswith("skipped: ")

    def placement(self) -> str | None:
        """None if the CPUs moved during the run."""
        before = placement_at(self.figures["crossing_before"])
        return before if before == placement_at(self.figures["crossing_after"]) else None

    def counts(self, job: Job, placement: str) -> bool:
        if self.failure or (job.delay and self.figures["sleeps"] < 0.5):
            return False
        return placement == ANYWHERE or placement == self.placement()


@dataclass(frozen=True)
class Score:
    """An entrant's runs of one row in one placement, in the row's unit."""

    entrant: Entrant
    version: str
    values: dict[float, float]  # By the time of the run.

    @property
    def value(self) -> float:
        return median(self.values.values())

    def over(self, other: "Score") -> float:
        """The median ratio of runs that were taken together, so that the host's load cancels."""
        def near(score: Score, time: float) -> float:
            return score.values[min(score.values, key=lambda own: abs(own - time))]

        times = min(self.values, other.values, key=len)
        return median(near(self, time) / near(other, time) for time in times)


class Results:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._rounds: dict[str, list[list[Run]]] = defaultdict(list)
        if path:
            path.touch()
            for line in path.read_text().splitlines():
                record = json.loads(line)
                self._rounds[record["job"]].append(
                    [Run(Entrant(**run.pop("entrant")), **run) for run in record["runs"]])

    def add_round(self, job: Job, runs: list[Run]) -> None:
        self._rounds[str(job)].append(runs)
        if self._path:
            with self._path.open("a") as file:
                print(json.dumps({"job": str(job), "runs": list(map(asdict, runs))}), file=file)

    def rounds(self, job: Job) -> int:
        return len(self._rounds[str(job)])

    def runs(self, job: Job) -> list[Run]:
        return [run for runs in self._rounds[str(job)] for run in runs]

    def scores(self, row: Row, stack: str, placement: str) -> list[Score]:
        """Best first, except that those with too few runs to trust come last."""
        found: dict[Entrant, Score] = {}
        for run in self.runs(row.job):
            if run.entrant.stack == stack and run.counts(row.job, placement):
                score = found.setdefault(run.entrant, Score(run.entrant, run.version, {}))
                score.values[run.time] = row.unit.convert(run.figures[row.unit.figure], row.job)
        sign = -1 if row.unit.more_is_better else 1
        return sorted(found.values(),
                      key=lambda score: (len(score.values) < ENOUGH_RUNS, sign * score.value))

    def best(self, row: Row, stack: str, placement: str) -> Score | None:
        return next(iter(self.scores(row, stack, placement)), None)
