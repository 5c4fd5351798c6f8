"""Sets each row's figures against its targets, one placement at a time."""

from dataclasses import dataclass

from .entrants import OURS, PEERS, STACKS
from .results import ANYWHERE, ENOUGH_RUNS, PLACEMENTS, Results, Score
from .rows import IDLE, Row, Target, find_row


@dataclass(frozen=True)
class Verdict:
    target: Target
    bound: float
    value: float | None  # None if there is nothing to compare with.
    met: bool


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


def ratio_to_peers(results: Results, row: Row, placement: str, ours: Score) -> float | None:
    """The least flattering of the ratios to each of the peers' settings."""
    ratios = []
    for peer in PEERS:
        scores = results.scores(row, peer, placement)
        trusted = [score for score in scores if len(score.values) >= ENOUGH_RUNS] or scores[:1]
        ratios += [ours.over(score) for score in trusted if all(score.values.values())]
    return (min if row.unit.more_is_better else max)(ratios, default=None)


def judge(results: Results, row: Row, placement: str) -> Line:
    scores = {stack: score for stack in STACKS if (score := results.best(row, stack, placement))}
    ours = scores.get(OURS)
    better = max if row.unit.more_is_better else min
    ratio = ratio_to_peers(results, row, placement, ours) if ours and row.unit != IDLE else None
    verdicts = []
    for target in row.targets:
        value = ratio
        if ours and target.absolute:
            value = ours.value
        elif ours and target.row:
            other = results.best(find_row(row.job.transport, target.row), OURS, placement)
            value = ours.over(other) if other else None
        bound = target.far_bound if placement == "far" and target.far_bound else target.bound
        met = value is not None and better(value, bound) == value
        verdicts.append(Verdict(target, bound, value, met))
    return Line(row, placement, scores, ratio, verdicts)


def lines(results: Results, row: Row) -> list[Line]:
    """A line for each placement that has enough runs, or else for the one that has most."""
    placements = list(PLACEMENTS) if row.unit.by_placement else [ANYWHERE]
    judged = [judge(results, row, placement) for placement in placements]
    fullest = max(judged, key=lambda line: (len(line.scores), line.runs))
    return [line for line in judged if line is fullest
            or (line.runs >= ENOUGH_RUNS and len(line.scores) == len(fullest.scores))]
