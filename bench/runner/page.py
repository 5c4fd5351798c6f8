"""Writes the data file, the plots, and the parts of the pages that lie between markers."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .entrants import OURS, PEERS, STACKS
from .machine import conditions, processor
from .plots import Curves, Plot, svg
from .results import ANYWHERE, PLACEMENTS, Results
from .rows import (ALIGN, BUSY, CONNECTIONS, CROWD, MAIN, MORE, ROWS, SCALE, SWEEP, TRANSPORTS,
                   Group, Row, size_text)
from .tables import TRANSPORT_TITLES, figures, setting, table, tally
from .verdicts import Line, fullest, lines

END = "<!-- to here -->"
HEADLINES = ("latency", "rate", "bw-64k", "bw-1m")

Record = dict[str, str]


@dataclass(frozen=True)
class Part:
    """A section of the performance page, and the shortest command that rewrites it."""

    command: str
    groups: tuple[Group, ...]

    @property
    def rows(self) -> list[Row]:
        return [row for row in ROWS if row.group in self.groups]

    @property
    def begin(self) -> str:
        return f"<!-- {self.command.replace('--', 'with ')} writes from here -->"


CHIEF = Part("scripts/bench", (MAIN,))
SWEEPS = Part("scripts/bench --sweeps", (SWEEP,))
REST = Part("scripts/bench --all", (MORE, BUSY, CROWD, ALIGN, SCALE))


def curves(results: Results, rows: dict[int, Row]) -> tuple[str, Curves]:
    """Each stack's curve through the rows, in the placement that has the most runs."""
    placement = max(PLACEMENTS, key=lambda name: sum(
        run.counts(row.job, name) for row in rows.values() for run in results.runs(row.job)))
    series = {stack: [(x, score.value) for x, row in rows.items()
                      if (score := results.best(row, stack, placement))] for stack in STACKS}
    return placement, {stack: points for stack, points in series.items() if len(points) > 1}


def plots(results: Results, part: Part, transport: str) -> Iterator[tuple[str, Plot]]:
    sizes = {size: size_text(size) for size in (1, 16, 256, 4 << 10, 64 << 10, 512 << 10, 4 << 20)}
    counts = {count: f"{count:,}" for count in CONNECTIONS}
    for name, pattern, what, by_size in (("latency", "sweep-latency-.*", "one way", True),
                                         ("bandwidth", "sweep-bw-.*", "bandwidth", True),
                                         ("connections", r"srq-\d+", "8 B one way", False)):
        rows = {row.job.size if by_size else row.job.connections: row for row in part.rows
                if row.job.transport == transport and re.fullmatch(pattern, row.name)}
        if not rows:
            continue
        placement, series = curves(results, rows)
        title = f"{TRANSPORT_TITLES[transport]}: {what}, {rows[1].unit.label} ({placement})"
        if series:
            yield f"{transport}-{name}.svg", Plot(
                title, "message size" if by_size else "connections, of which one is active",
                sizes if by_size else counts, series)


def record(results: Results, line: Line) -> Record:
    row = line.row
    cells = {"transport": row.job.transport, "row": row.name, "what": row.title,
             **figures(results, line),
             **{f"{peer} setting": setting(line.scores.get(peer)) for peer in PEERS}}
    # Without Markdown, or commas within numbers.
    return {name: re.sub(r"[*`]|(?<=\d),(?=\d)", "", text) for name, text in cells.items()}


def write_data(results: Results, part: Part, path: Path) -> None:
    """The rows of the other parts stay as they are."""
    with path.open(newline="") as file:
        kept = list(csv.DictReader(file))
    data = []
    for row in ROWS:
        if row.group in part.groups:
            data += [record(results, line) for line in lines(results, row)]
        else:
            data += [old for old in kept
                     if (old["transport"], old["row"]) == (row.job.transport, row.name)]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(data[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(data)


def chief_lines(results: Results, part: Part) -> list[Line]:
    """Each row that has a target, in the placement that has the most runs."""
    rows = sorted(part.rows, key=lambda row: row.job.transport)
    return [fullest(lines(results, row)) for row in rows if row.targets]


def page_table(results: Results, part: Part) -> str:
    """Of the groups that have very many rows, it shows only those that miss a target."""
    columns = ["unit", "CPUs", *STACKS, "ratio", "target"]
    return table(["over", "row", *columns], [
        [line.row.job.transport, f"{line.row.title} (`{line.row.name}`)",
         *map(figures(results, line).__getitem__, columns)]
        for line in chief_lines(results, part) if line.row.group not in (SWEEP, ALIGN, SCALE)
        or any(verdict.value is not None and not verdict.met for verdict in line.verdicts)])


def headlines(results: Results) -> list[str]:
    """The README's figures: a few rows, and every one in which a peer is ahead."""
    compared = [line for line in chief_lines(results, CHIEF) if line.ratio is not None]
    body = []
    for line in compared:
        if line.row.name in HEADLINES or line.lost:
            cells = figures(results, line)
            place = f", CPUs {line.placement}" * (line.placement not in ("near", ANYWHERE))
            body.append([line.row.job.transport, line.row.title + place,
                         *(cells[name] for name in ("unit", OURS, *PEERS, "ratio")),
                         "**behind**" * line.lost])
    lost = sum(line.lost for line in compared)
    return [f"Measured by `{CHIEF.command}` on {processor()}, with each peer at its best setting.\n"
            f"A peer is ahead in {lost} of its {len(compared)} comparisons"
            f"{', and all of those are shown' * bool(lost)}.\n"
            "*Ratio* is udapl's figure over the better peer's, run by run.",
            table(["over", "work", "unit", OURS, *PEERS, "ratio", ""], body)]


def rewrite(page: Path, part: Part, paragraphs: list[str]) -> None:
    before, rest = page.read_text().split(part.begin)
    text = "\n\n".join([part.begin, *filter(None, paragraphs), END])
    page.write_text(before + text + rest.split(END, 1)[1])


def write_part(results: Results, part: Part, root: Path) -> None:
    page = root / "docs" / "performance.md"
    images = []
    for transport in TRANSPORTS:
        for name, plot in plots(results, part, transport):
            (page.parent / "plots" / name).write_text(svg(plot))
            images.append(f"![{plot.title}](plots/{name})")
    write_data(results, part, page.with_suffix(".csv"))
    facts = [f"Command: `{part.command}`.", *conditions(results, part.rows),
             tally(results, part.rows)]
    rewrite(page, part, ["\n".join(f"- {fact}" for fact in facts), page_table(results, part),
                         "\n".join(images)])
    if part == CHIEF:
        rewrite(root / "README.md", part, headlines(results))
