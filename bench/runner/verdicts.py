"""Sets each row's figures against its targets, one placement at a time."""

from dataclasses import dataclass

from .entrants import LIMIT, OURS, PEERS, STACKS
from .results import ANYWHERE, ENOUGH_RUNS, PLACEMENTS, Results, Score
from .rows import IDLE, Row, Target, find_row

# A figure this close to the machine's limit meets a target on the peers, if none of them is ahead.
NEAR_THE_LIMIT = 0.1


@dataclass(frozen=True)
class Verdict:
    target: Target
    value: float | None  # None if there is nothing to compare with.
    met: bool
    by_the_limit: bool = False


@dataclass(frozen=True)
class Line:
    row: Row
    placement: str
    scores: dict[str, Score]
    ratio: float | None
    verdicts: list[Verdict]

    @property
    def runs(self) -> int:
        return min((len(score.values) for score in self.scores.values()), default=0)

    @property
    def lost(self) -> bool:
        return self.ratio is not None and not reaches(self.row, self.ratio, 1)


def reaches(row: Row, value: float | None, bound: float) -> bool:
    return value is not None and (value >= bound if row.unit.more_is_better else value <= bound)


def ratio_to(stacks: tuple[str, ...], results: Results, row: Row, placement: str,
             ours: Score) -> float | None:
    """The least flattering of the ratios to each of these stacks' settings."""
    ratios = []
    for stack in stacks:
        scores = results.scores(row, stack, placement)
        trusted = [score for score in scores if len(score.values) >= ENOUGH_RUNS] or scores[:1]
        ratios += [ours.over(score) for score in trusted if all(score.values.values())]
    return (min if row.unit.more_is_better else max)(ratios, default=None)


def judge(results: Results, row: Row, placement: str) -> Line:
    scores = {stack: score for stack in STACKS if (score := results.best(row, stack, placement))}
    ours = scores.get(OURS)
    ratio, at_limit = None, False
    if ours and row.unit != IDLE:
        ratio = ratio_to(PEERS, results, row, placement, ours)
        near = 1 - NEAR_THE_LIMIT if row.unit.more_is_better else 1 + NEAR_THE_LIMIT
        at_limit = reaches(row, ratio_to((LIMIT,), results, row, placement, ours), near)
    verdicts = []
    for target in row.targets:
        value = ratio
        if ours and target.absolute:
            value = ours.value
        elif ours and target.row:
            other = results.best(find_row(row.job.transport, target.row), OURS, placement)
            value = ours.over(other) if other else None
        met = reaches(row, value, target.bound)
        excused = at_limit and reaches(row, ratio, 1) and not (target.absolute or target.row)
        verdicts.append(Verdict(target, value, met or excused, excused and not met))
    return Line(row, placement, scores, ratio, verdicts)


def fullest(judged: list[Line]) -> Line:
    return max(judged, key=lambda line: (len(line.scores), line.runs))


def lines(results: Results, row: Row) -> list[Line]:
    """A line for each placement that has enough runs, or else for the one that has most."""
    placements = list(PLACEMENTS) if row.unit.by_placement else [ANYWHERE]
    judged = [judge(results, row, placement) for placement in placements]
    most = fullest(judged)
    return [line for line in judged if line is most
            or (line.runs >= ENOUGH_RUNS and len(line.scores) == len(most.scores))]
