"""What dapltest and its regression script do with no server."""

import os
import re
import tempfile

from harness import ADAPTER, BAD_USAGE, FAILED, PASSED, PING_PONG, Case
from python_tests import main

CLIENT = "-s 127.0.0.1 -D local"


class CommandLine(Case):
    def file_with(self, content: str, encoding: str = "utf-8") -> str:
        file = tempfile.NamedTemporaryFile("w", encoding=encoding)
        self.addCleanup(file.close)
        file.write(content)
        file.flush()
        return file.name

    def test_a_mistake_gives_the_usage_and_its_cause(self) -> None:
        for words, cause in {
            "-D local -T S": "-T must come first",
            "-T X": "no test 'X'",
            "-T": "value of -T is missing",
            "-T S -D local -i 3": "no option -i",
            "-T S -D local extra": "unexpected 'extra'",
            "-T S -D local -W 0": "-W must be",
            f"-T T -D local {PING_PONG}": "give -s",
            f"-T T {CLIENT}": "needs operations",
            f"-T T {CLIENT} -i": "value of -i is missing",
            f"-T T {CLIENT} -i 1k {PING_PONG}": "-i needs a decimal number",
            f"-T T {CLIENT} -i -1 {PING_PONG}": "-i needs a decimal number",
            f"-T T {CLIENT} -i 4294967296 {PING_PONG}": "-i needs a decimal number",
            f"-T T {CLIENT} -i 0 {PING_PONG}": "iterations must be",
            f"-T T {CLIENT} -t 0 {PING_PONG}": "threads must be",
            f"-T T {CLIENT} -t 256 -w 16777216 {PING_PONG}": "endpoints per thread must be",
            f"-T T {CLIENT} -P -Q {PING_PONG}": "exclude each other",
            f"-T T {CLIENT} client SR": "both a client SR and a server SR",
            f"-T T {CLIENT} client XX": "expected SR, RR or RW",
            f"-T T {CLIENT} peer SR": "expected client or server",
            f"-T T {CLIENT} client SR 8 0 server SR": "num_segs must be",
            f"-T T {CLIENT} client SR -f server SR": "-f goes on",
            f"-T T {CLIENT} server SR -f client SR -f": "-f goes on",
            f"-T T {CLIENT} {PING_PONG} client RW -f server SR -f": "-f goes on",
            f"-T T {CLIENT} {(PING_PONG + ' ') * 51}": "number of operations must be",
            f"-T P {CLIENT} SR": "takes RR or RW",
            f"-T P {CLIENT} -p 0 RW": "pipeline length must be",
            f"-T P {CLIENT} -m x RW": "-m takes b or p",
            f"-T R {CLIENT} -p 2": "SRQ depth must be",
            f"-T Q {CLIENT} -n 0": "only a server",
            "-T L -D local limit_everything": "no limit test",
            "-T F -D local -f nothing": "no group",
            "-T F -D local -f pz case3": "no case3",
            "-f /nonexistent/file": "cannot read /nonexistent/file",
            "-f /dev/zero": "cannot read /dev/zero: File too large",
            "-f /dev/null": "holds no arguments",
        }.items():
            with self.subTest(words):
                self.dapltest(words).finish(BAD_USAGE, f"(?s)^USAGE.*^Dapltest: .*{cause}")

    def test_help_is_no_mistake(self) -> None:
        self.dapltest("--help").finish(PASSED, "^USAGE")
        self.spawn([os.environ["DAPLTEST_REGRESS"], "--help"]).finish(PASSED, "^Usage")

    def test_arguments_come_from_a_file(self) -> None:
        words = f"# -T S\n-T L\t-D {ADAPTER} #-m 9\r\n-m3\nlimit_pz"
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            with self.subTest(encoding):
                path = self.file_with(words, encoding)
                self.dapltest(f"-f {path}").finish(PASSED, r"\ALimitTest: PZs created: 3\n\Z")

    def test_every_test_fails_on_an_unknown_adapter_and_names_those_that_work(self) -> None:
        host = "-s 127.0.0.1"
        for test in ("S", "L", "F", f"Q {host}", f"R {host}", f"P {host}", f"T {host}"):
            with self.subTest(test):
                operands = {"T": PING_PONG, "P": "RW"}.get(test[0], "")
                self.dapltest(f"-T {test} -D nonesuch {operands}").finish(
                    FAILED, f"(?s)nonesuch: DAT_PROVIDER_NOT_FOUND.*that open: .*{ADAPTER}"
                )

    def test_a_failed_open_names_the_file_and_line(self) -> None:
        path = self.file_with('#\nlost u1.2 threadsafe default libabsent.so absent.1.0 "" ""\n')
        self.dapltest("-T S -D lost", DAT_OVERRIDE=path).finish(FAILED, f"{path}:2")

    def test_the_default_adapter_is_the_first_listed(self) -> None:
        entry = 'u1.2 threadsafe default libudapl_tavor.so.1 tavor.1.0 "local" ""\n'
        path = self.file_with(f"zebra {entry}aardvark {entry}")
        server = self.dapltest("-T S -n 0", DAT_OVERRIDE=path)
        server.await_line("Service Point Ready - zebra")

    def test_the_limit_test_counts_every_kind(self) -> None:
        output = self.dapltest(f"-T L -D {ADAPTER} -w 2 -m 5").finish()
        self.assertEqual(
            re.findall(r"LimitTest: (\w+) \w+: 5$", output, re.MULTILINE),
            "IAs PZs CNOs EVDs EPs RSPs PSPs LMRs Receives".split(),
        )
        self.assertIn("Largest LMR: 1073741824 bytes", output)

    def test_a_refusal_passes_the_limit_test(self) -> None:
        limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", os.environ["DAPLTEST"]]
        self.spawn([*limited, "-T", "L", "-D", ADAPTER, "limit_psp"]).finish(
            PASSED, r"refused with DAT_INSUFFICIENT_RESOURCES.*\n.*PSPs created: \d\d?$"
        )

    def test_the_function_test_runs_the_chosen_cases(self) -> None:
        output = self.dapltest(f"-T F -D {ADAPTER} -i 1 -f mem case4 case1").finish()
        self.assertEqual(re.findall(r"mem, case: (\d+)\n.*\nResult: PASS", output), ["1", "4"])
        self.assertEqual(self.dapltest(f"-T F -D {ADAPTER}").finish().count("Result: PASS"), 35)

    def test_the_regression_script_refuses_mistakes(self) -> None:
        script = os.environ["DAPLTEST_REGRESS"]
        for words in ("-i 0", "nonesuch", "-D nonesuch"):
            with self.subTest(words):
                self.spawn([script, "-D", ADAPTER, *words.split()]).finish(2)


if __name__ == "__main__":
    main()
