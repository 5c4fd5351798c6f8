"""What a client and a server that both behave do and print."""

import os
import re
import struct

from harness import ADAPTER, FAILED, PASSED, PING_PONG, ServerCase
from python_tests import main

# Wipes the signature, so that a client passes for OpenFabrics dapltest.
PLAIN = "0:poke:4096:0 0:poke:4100:0"


def messages_in(output: str) -> list[bytes]:
    return [bytes.fromhex(dump) for dump in re.findall(r"^sent (\w+)$", output, re.MULTILINE)]


class Transfers(ServerCase):
    def setUp(self) -> None:
        self.start_server()

    def tearDown(self) -> None:
        self.quit_server()
        self.assertNotIn("dropped", self.server.output)

    def test_a_transaction_prints_its_table(self) -> None:
        output = self.client(
            "T", "-i 10 -t 2 -w 5 client SR 1000 server RR 1000 3 client RW 4000 server SR 2000"
        ).finish(PASSED, r"^----- Stats ---- : 2 threads, 5 EPs\nTotal WQE +: +\d+\.\d\d WQE/Sec$")
        self.assertEqual(
            re.findall(r"^Total ([\w ]+?) *: +([\d.]+) MB - +[\d.]+ MB/Sec$", output, re.MULTILINE),
            [("Send", "0.10"), ("Recv", "0.20"), ("RDMA Read", "0.30"), ("RDMA Write", "0.40")],
        )

    def test_validation_adds_its_messages_and_passes_in_every_mode(self) -> None:
        operations = "client RW 333 3 server RW 1 client RR 5 4 server RR 70001 2 client SR 9 4"
        for mode in ("", "-P", "-Q", "-r", "-d -R BE"):
            with self.subTest(mode):
                output = self.client("T", f"-V -i 5 -t 2 -w 2 {mode} {operations}").finish()
                self.assertEqual(output.count("NOTE: Adding OP"), 3)

    def test_rdma_may_follow_the_last_message(self) -> None:
        self.client("T", f"-i 5 {PING_PONG} client RW 1000000 server RR 1000000").finish()
        self.client("T", f"-i 5 {PING_PONG} client RW 1000000", PLAIN).finish()
        self.client("T", f"-i 5 {PING_PONG} server RW 1000000", PLAIN).finish()

    def test_the_performance_test_ends_in_a_line_for_scripts(self) -> None:
        output = self.client("P", "-i 20 -p 3 RW 512 2").finish(
            PASSED, r"^raw: RW, 20, 512, 2, 3(, \d+\.\d+){6}\n\Z"
        )
        for label in ("Statistics", "Bandwidth", "Latency", "Time Per Post", "Time Per Reap"):
            self.assertIn(label, output)
        self.client("P", "-i 2 -m p RR").finish(PASSED, "^raw: RR, 2, 4096, 1, 2,")

    def test_the_srq_test_resizes_and_resets_under_traffic(self) -> None:
        some = r"[1-9]\d*"
        self.client("R", "-i 300 -t 2 -w 4 -p 16 100 3").finish(
            PASSED,
            f"^SRQ: 2400 messages checked; .* {some} resizes; {some} low watermark events; "
            f"{some} soft high watermark events; {some} endpoint resets",
        )

    def test_clients_run_at_once(self) -> None:
        clients = [self.client("T", f"-i 50 -w 3 {PING_PONG}") for _ in range(4)]
        clients += [self.client("P", "-i 50 RW"), self.client("R", "-i 50 -w 4")]
        for client in clients:
            client.finish()

    def test_data_qualifiers_step_over_one_in_use(self) -> None:
        squatter = self.dapltest(f"-T S -D {ADAPTER} -n {int(self.qualifier) + 2}")
        squatter.await_line("Ready|in use")
        self.client("T", f"-i 3 -w 4 {PING_PONG}").finish()

    def test_a_second_server_on_one_qualifier_fails(self) -> None:
        self.dapltest(f"-T S -D {ADAPTER} -n {self.qualifier}").finish(FAILED, "in use")

    def test_a_transfer_past_the_adapters_limits_is_refused_by_name(self) -> None:
        self.client("T", "client SR 8 256 server SR").finish(FAILED, "max_request_iov")

    def test_the_plain_dialect_is_laid_out_as_openfabrics_has_it(self) -> None:
        output = self.client(
            "T", "-V -i 2 -w 3 client SR 5 2", f"{PLAIN} 0:dump 1:dump 2:dump 8:dump"
        ).finish()
        hello, command, table, data = messages_in(output)
        self.assertEqual(hello, struct.pack("<4I", 6, 1, 1, 3).ljust(8192, b"\0"))
        header = (6, 1, self.host.encode(), 2, 1, 3, 0, 0, 0, 1, 0, ADAPTER.encode(), 0, 4)
        operations = (0, 2, 2, 5, 0, 1, 2, 1, 64, 0, 0, 2, 1, 64, 0, 1, 2, 1, 64, 0)
        self.assertEqual(
            command, struct.pack("<2I256s8I256s22I", *header, *operations).ljust(8192, b"\0")
        )
        self.assertEqual(table, bytes(1200))
        self.assertEqual(data, b"\1" * 5)

    def test_a_connection_swaps_memory_tables_before_the_next_is_made(self) -> None:
        # OpenFabrics dapltest stalls otherwise.
        output = self.client("T", f"-d -i 1 -w 2 {PING_PONG}", "2:dump 3:dump").finish()
        steps = re.findall("ESTABLISHED|^sent", output, re.MULTILINE)
        self.assertEqual(steps, ["ESTABLISHED"] + ["ESTABLISHED", "sent"] * 2)

    def test_the_regression_script_uses_a_running_server_and_reports_each_suite(self) -> None:
        script = [os.environ["DAPLTEST_REGRESS"], "-D", ADAPTER, "-i", "1000", "-s", self.host]
        self.spawn([*script, "-n", self.qualifier, "validation"]).finish(PASSED, "^PASS +valid")
        self.spawn([*script, "-n", "1", "function", "validation"]).finish(
            1, "(?s)^PASS +function.*cannot connect.*^FAIL +validation.*^1 passed, 1 failed"
        )


if __name__ == "__main__":
    main()
