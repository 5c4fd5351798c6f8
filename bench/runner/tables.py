"""Results as tables, which read the same in a terminal and in Markdown."""

from .entrants import LIMIT, OTHER_BUILD, OURS, STACKS
from .results import ANYWHERE, Results, Score
from .rows import Row
from .verdicts import Line, Verdict, lines

TRANSPORT_TITLES = {"shm": "Shared memory", "tcp": "TCP on loopback"}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1e-4 else "0"


def table(head: list[str], body: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *body)]
    rule = ["-" * width for width in widths]
    return "\n".join("| " + " | ".join(map(str.ljust, cells, widths)) + " |"
                     for cells in (head, rule, *body))


def cell(results: Results, line: Line, stack: str) -> str:
    if stack in line.scores:
        return number(line.scores[stack].value)
    job = line.row.job
    runs = [run for run in results.runs(job) if run.entrant.stack == stack]
    if runs and all(run.failure for run in runs):
        return "skipped" if runs[0].skipped else "failed"
    if runs and not any(run.counts(job, ANYWHERE) for run in runs):
        return "never sleeps"
    return "-"


def verdict_text(row: Row, verdict: Verdict) -> str:
    target = verdict.target
    text = f"{'≥' if row.unit.more_is_better else '≤'} {target.bound:g}"
    if target.row:
        text += f"× `{target.row}`" + (f" ({verdict.value:.2f})" if verdict.value else "")
    elif not target.absolute:
        text += "×"
    if verdict.value is None:
        return f"{text}: not judged"
    if verdict.by_the_limit:
        return f"{text}: met by the limit"
    return f"{text}: {'met' if verdict.met else '**missed**'}"


def figures(results: Results, line: Line) -> dict[str, str]:
    return {"unit": line.row.unit.label, "CPUs": line.placement if line.scores else "-",
            **{stack: cell(results, line, stack) for stack in STACKS},
            "ratio": f"{line.ratio:.2f}" if line.ratio is not None else "-",
            "runs": str(line.runs),
            "target": "; ".join(verdict_text(line.row, verdict) for verdict in line.verdicts)}


def figures_table(results: Results, rows: list[Row]) -> str:
    body = [{"row": row.name, **figures(results, line)}
            for row in rows for line in lines(results, row)]
    return table(list(body[0]), [list(cells.values()) for cells in body])


def builds_table(results: Results, rows: list[Row]) -> str:
    """This build beside the other, with a word for each difference of more than 5%."""
    body = []
    for row in rows:
        for line in lines(results, row):
            ours, other = line.scores.get(OURS), results.best(row, OTHER_BUILD, line.placement)
            if not (ours and other and all(other.values.values())):
                continue
            ratio = ours.over(other)
            better = (ratio > 1) == row.unit.more_is_better
            word = "" if abs(ratio - 1) <= 0.05 else "better" if better else "**worse**"
            body.append([row.name, row.unit.label, line.placement, number(ours.value),
                         number(other.value), f"{ratio:.2f}",
                         str(min(len(ours.values), len(other.values))), word])
    return table(["row", "unit", "CPUs", "this build", "other", "ratio", "runs", "change"], body)


def setting(score: Score | None) -> str:
    if not score:
        return "-"
    settings = score.entrant.settings()
    name = score.entrant.program if score.entrant.stack == LIMIT else score.version
    return f"{name} `{settings}`" if settings else name


def every_setting_table(results: Results, rows: list[Row]) -> str:
    return table(["row", "CPUs", "stack", "median", "range", "runs", "setting"],
                 [[row.name, line.placement, stack, number(score.value),
                   f"{number(min(score.values.values()))} to {number(max(score.values.values()))}",
                   str(len(score.values)), setting(score)]
                  for row in rows for line in lines(results, row) for stack in STACKS
                  for score in results.scores(row, stack, line.placement)])


def tally(results: Results, rows: list[Row]) -> str:
    verdicts = [verdict for row in rows for line in lines(results, row)
                for verdict in line.verdicts]
    met = sum(verdict.met for verdict in verdicts)
    unjudged = sum(verdict.value is None for verdict in verdicts)
    return f"Targets: {met} met, {len(verdicts) - met - unjudged} missed, {unjudged} not judged."


def by_transport(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows under each transport's title."""
    return {title: own for transport, title in TRANSPORT_TITLES.items()
            if (own := [row for row in rows if row.job.transport == transport])}
