#!/usr/bin/env python3
"""Checks the trace points of $PROVIDERS against the manual and the example."""
import os
import re
import subprocess
import unittest
from pathlib import Path

import python_tests

ROOT = Path(os.environ["ROOT"])


def points_of(library: str) -> dict[str, int]:
    """Each with its number of arguments."""
    notes = subprocess.run(["readelf", "-n", library], capture_output=True, check=True, text=True,
                           env={**os.environ, "LC_ALL": "C"}).stdout
    found = re.findall(r"Provider: udapl\s+Name: (\w+)\s+Location.*\s+Arguments: (.*)", notes)
    return {name: arguments.count("@") for name, arguments in found}


@unittest.skipUnless(os.environ["HAS_SDT"] == "true", "sys/sdt.h is not installed")
class TracePoints(unittest.TestCase):
    def test_manual(self) -> None:
        """both providers have exactly those of datstat(1), with those arguments"""
        listed = re.findall(r"(?m)^\.It Sy (\w+) Ar (.*)", (ROOT / "man/datstat.1").read_text())
        self.assertTrue(listed)
        for library in os.environ["PROVIDERS"].split(":"):
            self.assertEqual(points_of(library), {name: len(rest.split()) for name, rest in listed})

    def test_example(self) -> None:
        """the example uses only those"""
        used = set(re.findall(r":udapl:(\w+)", (ROOT / "examples/latency.bt").read_text()))
        self.assertTrue(used)
        self.assertLessEqual(used, set(points_of(os.environ["PROVIDERS"].split(":")[0])))


if __name__ == "__main__":
    python_tests.main()
