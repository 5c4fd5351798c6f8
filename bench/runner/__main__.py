"""Measures udapl beside UCX, libfabric and the machine's limit."""

import argparse
import math
import sys
from fnmatch import fnmatch
from pathlib import Path

from .clients import Clients, libraries_in
from .entrants import OTHER_BUILD, OURS, STACKS
from .machine import conditions
from .page import CHIEF, REST, SWEEPS, write_part
from .results import Results
from .rows import GROUPS, ROWS, TRANSPORTS, Row
from .schedule import Schedule, plan
from .tables import builds_table, by_transport, every_setting_table, figures_table, table, tally

ROOT = Path(__file__).resolve().parents[2]


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def parser() -> argparse.ArgumentParser:
    words = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = words.add_argument
    add("rows", nargs="*", metavar="ROW",
        help=f"a row, a pattern such as 'bw-*', or a group: {', '.join(g.name for g in GROUPS)}; "
             "with nothing selected, main runs and the figures in the docs are rewritten")
    add("--sweeps", action="store_true", help="also run every size from 1 B to 4 MiB")
    add("--all", action="store_true", help="run every group")
    add("-t", "--transport", choices=TRANSPORTS)
    add("-s", "--stack", action="append", choices=[stack.lower() for stack in STACKS],
        help="run only this stack; may be repeated")
    add("--alone", action="store_true", help="run only udapl, and install no peer")
    add("--against", type=Path, metavar="DIR",
        help="also run the udapl in this build or library folder, and compare the two")
    add("-r", "--rounds", type=positive, help="runs of each row (5 to 15, by row)")
    add("--ms", type=positive, help="length of a run (8 to 400, by row)")
    add("--results", type=Path, metavar="FILE", help="keep the runs here, and count those it has")
    add("--seconds", type=positive, help="stop after this long; run again to add to --results")
    add("-v", "--verbose", action="store_true", help="show every setting's median and range")
    add("--list", action="store_true", help="list the rows")
    add("--commands", action="store_true", help="print the commands that run the clients alone")
    add("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    add("--newest", type=Path, help=argparse.SUPPRESS)
    return words


def matches(row: Row, pattern: str) -> bool:
    return pattern == row.group.name or fnmatch(row.name, pattern)


def main() -> int:
    words = parser()
    options = words.parse_intermixed_args()
    rows = [row for row in ROWS if options.transport in (None, row.job.transport)]
    for pattern in options.rows:
        if not any(matches(row, pattern) for row in rows):
            words.error(f"no row matches '{pattern}'; try --list")
    parts = [CHIEF] * (not options.rows) + [SWEEPS] * options.sweeps
    if options.all or (options.list and not options.rows):
        parts = [CHIEF, SWEEPS, REST]
    rows = [row for row in rows if any(row.group in part.groups for part in parts)
            or any(matches(row, pattern) for pattern in options.rows)]
    if options.list:
        print(table(["row", "group", "what"], list(
            {row.name: [row.name, row.group.name, row.title] for row in rows}.values())))
        return 0

    stacks = [stack for stack in STACKS if not options.stack or stack.lower() in options.stack]
    if options.alone:
        stacks = [OURS]
    if options.against:
        stacks.append(OTHER_BUILD)
    try:
        other_build = libraries_in(options.against) if options.against else []
    except FileNotFoundError as error:
        words.error(str(error))
    clients = Clients(options.programs, options.newest, other_build)
    try:
        results = Results(options.results)
    except (OSError, ValueError, KeyError, TypeError) as error:
        words.error(f"cannot keep results in {options.results}: {error}")
    schedule = Schedule(clients, results, stacks)
    if options.commands:
        for job in dict.fromkeys(row.job for row in rows):
            for entrant in schedule.entrants(job):
                print(clients.command_line(entrant, job))
        return 0

    try:
        finished = schedule.run(plan(rows, options.rounds, options.ms), options.seconds or math.inf)
    finally:
        clients.stop_all()
    if not finished:
        print("Out of time. With --results, the same command goes on from here.", file=sys.stderr)
        return 3
    for title, own in by_transport(rows).items():
        print(f"\n{title}\n")
        if options.verbose:
            print(every_setting_table(results, own), end="\n\n")
        print(figures_table(results, own))
        if options.against:
            print(f"\n{builds_table(results, own)}")
    print("", *conditions(results, rows), tally(results, rows), sep="\n")
    if not (options.rows or options.transport or options.stack or options.alone):
        for part in parts:
            write_part(results, part, ROOT)
        print("Rewrote the figures in docs/performance.md and README.md.")
    return int(any(run.failure and not run.skipped and run.entrant.stack == OURS
                   for row in rows for run in results.runs(row.job)))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
