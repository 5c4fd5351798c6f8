#!/usr/bin/env python3
"""Checks what the benchmark's runner concludes from given runs. Nothing is timed."""

import shutil
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import python_tests
from runner.entrants import LIMIT, OTHER_BUILD, OURS, Entrant
from runner.page import CHIEF, SWEEPS, write_part
from runner.results import Results, Run
from runner.rows import Row, find_row
from runner.tables import builds_table, figures_table
from runner.verdicts import lines

NEAR, FAR = 40.0, 220.0
WE = Entrant(OURS, "")
UCX = Entrant("UCX", "")
UCX_TUNED = Entrant("UCX", "", setup="api=am")
LIBFABRIC = Entrant("libfabric", "")
BARE = Entrant(LIMIT, "")


class Verdicts(unittest.TestCase):
    def setUp(self) -> None:
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "runs.jsonl"
        self.results = Results(self.file)
        self.time = 0.0

    def add(self, row: Row, times: dict[Entrant, float], rounds: int = 3, crossing: float = NEAR,
            **others: float) -> None:
        figures = {"crossing_before": crossing, "crossing_after": crossing, "sleeps": 1, **others}
        for _ in range(rounds):
            self.time += 1
            self.results.add_round(row.job, [Run(entrant, self.time, "1", {**figures, "ns": ns})
                                             for entrant, ns in times.items()])

    def outcome(self, row: Row) -> dict[str, tuple[float | None, bool]]:
        return {line.placement: (line.verdicts[0].value, line.verdicts[0].met)
                for line in lines(Results(self.file), row)}

    def test_the_better_peer_at_its_best_setting_is_the_one_to_beat(self) -> None:
        row = find_row("shm", "latency")
        self.add(row, {WE: 98, UCX: 200, UCX_TUNED: 100, LIBFABRIC: 150})
        self.assertEqual(self.outcome(row), {"near": (0.98, False)})
        self.assertIn("**missed**", figures_table(self.results, [row]))

    def test_placements_are_judged_apart(self) -> None:
        row = find_row("tcp", "bw-1m")
        self.add(row, {WE: 1024, UCX: 1056})
        self.add(row, {WE: 2048, UCX: 2176}, crossing=FAR)
        self.assertEqual(self.outcome(row), {"near": (1.03125, False), "far": (1.0625, True)})

    def test_a_row_near_the_best_limit_is_met_unless_a_peer_is_ahead(self) -> None:
        for transport, name, peer, limit, met in (
                ("shm", "latency", 101, 92, True), ("shm", "put", 101, 90, False),
                ("tcp", "latency", 99, 100, False), ("shm", "bw-1m", 101, 91, True),
                ("shm", "bw-64k", 101, 89, False), ("tcp", "bw-1m", 99, 100, False)):
            row = find_row(transport, name)
            self.add(row, {WE: 100, UCX: peer, BARE: limit, replace(BARE, setup="slow"): 200})
            self.assertEqual(self.outcome(row)["near"][1], met, row)
            self.assertEqual("met by the limit" in figures_table(self.results, [row]), met)

    def test_the_readme_shows_each_lost_row_and_other_parts_keep_their_figures(self) -> None:
        root = self.file.parent
        (root / "docs").mkdir()
        for name in ("README.md", "docs/performance.md", "docs/performance.csv"):
            shutil.copy(Path(__file__).parents[1] / name, root / name)

        def other_figures() -> tuple[str, list[str]]:
            data = (root / "docs/performance.csv").read_text().splitlines()
            return ((root / "docs/performance.md").read_text().split(SWEEPS.begin)[1],
                    sorted(line for line in data if ",sweep-" in line))

        before = other_figures()
        self.add(find_row("shm", "read-used"), {WE: 200, UCX: 100}, disturbed=0)
        self.add(find_row("shm", "write-used"), {WE: 100, UCX: 200}, disturbed=0)
        write_part(self.results, CHIEF, root)
        readme = (root / "README.md").read_text()
        self.assertRegex(readme, r"1 MiB RDMA reads, used .* 0\.50 +\| \*\*behind")
        self.assertNotIn("1 MiB RDMA writes, used", readme)
        self.assertEqual(other_figures(), before)

    def test_a_run_during_which_the_cpus_moved_does_not_count(self) -> None:
        row = find_row("shm", "latency")
        self.add(row, {WE: 50, UCX: 100})
        self.add(row, {WE: 500, UCX: 100}, rounds=9, crossing_after=FAR)
        self.assertEqual(self.outcome(row), {"near": (0.5, True)})

    def test_runs_are_compared_with_those_of_the_same_time(self) -> None:
        row = find_row("shm", "latency")
        self.add(row, {WE: 100, UCX: 100})
        self.add(row, {WE: 40}, rounds=9)
        self.assertEqual(self.outcome(row), {"near": (1.0, False)})

    def test_a_peer_that_never_slept_is_not_the_one_to_beat_at_waking(self) -> None:
        row = find_row("shm", "sleep")
        self.add(row, {WE: 4000, UCX: 8000})
        self.add(row, {LIBFABRIC: 200}, sleeps=0)
        self.assertEqual(self.outcome(row), {"near": (0.5, True)})

    def test_a_target_with_nothing_to_compare_is_not_met(self) -> None:
        row = find_row("shm", "register")
        self.add(row, {WE: 5000, UCX: 9000})
        self.assertEqual(self.outcome(row), {"near": (None, False)})
        self.add(find_row("shm", "write-one"), {WE: 4000})
        self.assertEqual(self.outcome(row), {"near": (1.25, False)})

    def test_another_build_is_compared_with_ours_but_is_no_peer(self) -> None:
        other = Entrant(OTHER_BUILD, "")
        for name, ns, change in (("latency", 110, "**worse**"), ("rate", 90, "better"),
                                 ("put", 104, "")):
            row = find_row("shm", name)
            self.add(row, {WE: ns, other: 100})
            self.assertEqual(builds_table(self.results, [row]).split("|")[-2].strip(), change)
            self.assertEqual(self.outcome(row), {"near": (None, False)})


if __name__ == "__main__":
    python_tests.main()
