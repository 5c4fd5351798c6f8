#!/usr/bin/env python3
"""Checks that the manual covers what libdat exports. $MAN_NAMES are the installed pages."""
import os
import re
import shutil
import unittest
from pathlib import Path

import python_tests
from facts import ROOT, output_of, table

COUNTERS_PAGE = Path(os.environ["COUNTERS_PAGE"])
PAGES = [*sorted((ROOT / "man").glob("*.[1-8]")), COUNTERS_PAGE]
INSTALLED = os.environ["MAN_NAMES"].split()
TEXT = "".join(page.read_text() for page in PAGES)
# Of the macros and inline functions of the extension, only those that we serve have a page.
SERVED = ("open_query|close_query|post_fetch_and_add|post_cmp_and_swap|post_rdma_write_immed"
          "|post_send_ud|ud_ah_free|ud_cm_free|[a-z]+_counter")
FUNCTIONS = table("functions") + [
    row for row in table("functions", "dat2")
    if not re.match(f"dats_|dat_strerror_ext|dat_ib_(?!{SERVED})", row["name"])]


class Manual(unittest.TestCase):
    def test_names(self) -> None:
        """every call, tool and file has exactly one page"""
        calls = sorted({f"{row['name']}.3" for row in FUNCTIONS})
        others = ["dapltest.1", "dapltest-regress.1", "dapltest2.1", "datinfo.1", "datinfo2.1",
                  "datstat.1", "udapl_cr_query_caller.3", "udapl_query_counter.3", "dat.conf.5",
                  "udapl.7", "udapl2.7", "udapl-counters.7"]
        self.assertCountEqual(INSTALLED, calls + others)

    def test_prototypes(self) -> None:
        """every call is shown with its true prototype"""
        for row in FUNCTIONS:
            arguments = [argument.split(" ", 1)[-1] for argument in row["arguments"].split(", ")]
            lines = [f".Ft {row['return']}", f".Fo {row['name']}",
                     *(f'.Fa "{argument}"' for argument in arguments), ".Fc"]
            self.assertTrue("\n".join(lines) in TEXT, row["name"])

    def test_references(self) -> None:
        """the pages and constants that it mentions exist"""
        references = {".".join(found) for found in re.findall(r"Xr (u?da\S+) (\d)", TEXT)}
        self.assertTrue(references)
        self.assertLessEqual(references, set(INSTALLED))
        constants = set(re.findall(r"Dv (DAT_\w+)", TEXT)) - {"DAT_OS_WAIT_PROXY_AGENT_NULL"}
        self.assertLessEqual(constants, {row["name"] for folder in (".", "dat2")
                                         for row in table("constants", folder)})

    def test_counters(self) -> None:
        """udapl-counters(7) has every row of the table"""
        source = (ROOT / "base/stats/counters.hpp").read_text()
        rows = re.findall(r"(?m)^ +(?:COUNT|LEVEL)\((\w+)", source)
        self.assertTrue(rows)
        self.assertEqual(re.findall(r"(?m)^\.It Li (\w+)", COUNTERS_PAGE.read_text()), rows)

    def test_settings(self) -> None:
        """dat.conf(5) and the configuration guide have exactly the provider's settings"""
        source = "".join(path.read_text() for path in ROOT.glob("provider/**/settings.hpp"))
        settings = re.findall(r'words\.take\("(\w+)"', source)
        self.assertTrue(settings)
        self.assertCountEqual(re.findall(r"\.It Li (\w+)=", TEXT), settings)
        guide = (ROOT / "docs/configuration.md").read_text()
        self.assertCountEqual(re.findall(r"(?m)^\| `(\w+)=", guide), settings)

    @unittest.skipUnless(shutil.which("mandoc"), "mandoc is not installed")
    def test_lint(self) -> None:
        """mandoc finds no fault"""
        self.assertEqual(output_of(["mandoc", "-T", "lint", "-W", "warning", *map(str, PAGES)]), "")


if __name__ == "__main__":
    python_tests.main()
