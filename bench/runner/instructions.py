"""Counts the instructions of one message under callgrind."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

CALLGRIND = ("valgrind", "-q", "--tool=callgrind", "--separate-threads=yes")
FEW_ROUNDS, MANY_ROUNDS = 5_000, 15_000
MESSAGES_IN_ROUND = 8
PATIENCE_S = 120


def in_main_thread(command: Sequence[str], rounds: int) -> int:
    *launcher, program = command
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*launcher, f"--callgrind-out-file={folder}/counts", program, str(rounds)],
                       check=True, timeout=PATIENCE_S)
        counts = Path(folder, "counts-01").read_text(errors="replace")
    return int(re.findall(r"^summary: (\d+)", counts, re.M)[0])


def for_a_message(command: Sequence[str]) -> float:
    """The difference between a long run and a short one leaves out the set-up."""
    added = in_main_thread(command, MANY_ROUNDS) - in_main_thread(command, FEW_ROUNDS)
    return added / ((MANY_ROUNDS - FEW_ROUNDS) * MESSAGES_IN_ROUND)
