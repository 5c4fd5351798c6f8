"""Results as tables, which read the same in a terminal and in Markdown."""

from .entrants import PEERS, STACKS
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
        return "failed"
    if runs and not any(run.counts(job, ANYWHERE) for run in runs):
        return "never sleeps"
    return "-"


def verdict_text(row: Row, verdict: Verdict) -> str:
    target = verdict.target
    text = f"{'≥' if row.unit.more_is_better else '≤'} {verdict.bound:g}"
    if target.row:
        text += f"× `{target.row}`" + (f" ({verdict.value:.2f})" if verdict.value else "")
    elif not target.absolute:
        text += "×"
    if verdict.value is None:
        return f"{text}: not judged"
    return f"{text}: {'met' if verdict.met else '**missed**'}"


def figures_table(results: Results, rows: list[Row], titles: bool) -> str:
    body = [[f"{row.title} (`{row.name}`)" if titles else row.name, row.unit.label,
             line.placement if line.scores else "-",
             *(cell(results, line, stack) for stack in STACKS),
             f"{line.ratio:.2f}" if line.ratio is not None else "-", str(line.runs),
             "; ".join(verdict_text(row, verdict) for verdict in line.verdicts)]
            for row in rows for line in lines(results, row)]
    return table(["row", "unit", "CPUs", *STACKS, "ratio", "runs", "target"], body)


def setting(score: Score | None) -> str:
    if not score:
        return "-"
    settings = score.entrant.settings()
    return f"{score.version} `{settings}`" if settings else score.version


def best_settings_table(results: Results, rows: list[Row]) -> str:
    return table(["row", "CPUs", *PEERS],
                 [[f"{row.job.transport} `{row.name}`", line.placement,
                   *(setting(line.scores.get(peer)) for peer in PEERS)]
                  for row in rows for line in lines(results, row)])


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
