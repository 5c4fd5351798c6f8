"""Says on what a run was made."""

import os
import platform
import re
from pathlib import Path
from statistics import median

from .entrants import OURS, PEERS
from .results import PLACEMENTS, Results, Run
from .rows import Row


def processor() -> str:
    cpu = dict(re.findall(r"^(\w[\w ]*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    model = cpu.get("model name", platform.machine())
    # A virtual machine's processor often has no more than its brand for a name.
    if "cpu family" in cpu:
        model += f" (family {cpu['cpu family']}, model {cpu['model']})"
    kind = "virtual CPUs" if "hypervisor" in cpu.get("flags", "") else "CPUs"
    return f"{model}, {os.cpu_count()} {kind}"


def pinned_runs(results: Results, rows: list[Row]) -> list[Run]:
    return [run for job in {row.job for row in rows if row.job.pinned}
            for run in results.runs(job) if not run.failure]


def conditions(results: Results, rows: list[Row]) -> list[str]:
    """A sentence each on the machine, the libraries and the CPUs' places."""
    runs = pinned_runs(results, rows)
    machine = f"Machine: {processor()}, Linux {platform.release()}."
    if not runs:
        return [machine]
    versions = [f"{stack} {' and '.join(sorted(found))}" for stack in (OURS, *PEERS)
                if (found := {run.version for run in runs if run.entrant.stack == stack})]
    crossings = [f"{median(times):.0f} ns ({name}, {len(times) / len(runs):.0%} of runs)"
                 for name in PLACEMENTS
                 if (times := [run.figures["crossing_after"] for run in runs
                               if run.placement() == name])]
    disturbed = sum(bool(run.figures["disturbed"]) for run in runs)
    return [machine, f"Libraries: {'; '.join(versions) or 'none'}.",
            f"A cache line crosses in {', '.join(crossings) or 'no steady time'}.",
            f"Other programs disturbed {disturbed} of {len(runs):,} runs."]
