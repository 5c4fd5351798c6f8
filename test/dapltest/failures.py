"""Peers that misbehave. A client's sends are: hello, command, memory table, start, data."""

import signal

from harness import FAILED, PASSED, PING_PONG, ServerCase
from python_tests import main

ENDLESS = f"-i 4000000000 {PING_PONG}"


class BadClients(ServerCase):
    def test_nonsense_is_refused_and_the_server_carries_on(self) -> None:
        self.start_server()
        for faults, cause in {
            "0:cut:100": "hello: 100 bytes, not 8192",
            "1:cut:0": "command: 0 bytes, not 8192",
            "0:poke:0:7": "version 7",
            "0:poke:8:99": "no test of type 99",
            "1:poke:0:5": "version 5",
            "1:poke:268:0": "threads must be",
            "1:poke:272:4294967295": "endpoints per thread must be",
            "1:poke:556:101": "101 operations are too many",
            "1:poke:564:3": "transfer type must be",
            "1:poke:568:4294967295": "num_segs must be",
            "1:poke:568:200": "max_request_iov",
            "1:poke:288:1": "must end in server SR",
            "1:poke:272:16384 1:poke:572:2000000000": "MB of memory",
            "2:cut:8": "memory table: 8 bytes",
            "4:cut:8": "receive: 8 bytes, not 256",
        }.items():
            with self.subTest(faults):
                self.client("T", f"-i 3 {PING_PONG}", faults).finish(FAILED, "FAILED")
                self.server.await_line(f"dropped client .*{cause}")
        self.check_server_works()
        self.quit_server()

    def test_a_refused_client_learns_why(self) -> None:
        self.start_server()
        self.client("R", "-p 2000000000 1000000").finish(FAILED, "refused the test: .*memory")
        self.quit_server()

    def test_a_false_memory_table_ends_only_that_test(self) -> None:
        self.start_server()
        self.client("T", f"server RW {PING_PONG}", "2:poke:8:12345").finish(FAILED)
        self.server.await_line("dropped client")
        self.check_server_works()
        self.quit_server()

    def test_a_client_may_die_at_any_step(self) -> None:
        self.start_server()
        for test, words, sends in (("T", PING_PONG, 6), ("P", "-i 3 RW", 3), ("R", "-w 2", 5)):
            for send in range(sends):
                with self.subTest(test=test, send=send):
                    self.client(test, words, f"{send}:exit").finish()
                    self.server.await_line("dropped client")
        self.check_server_works()
        self.quit_server()

    def test_silent_clients_hold_up_no_other(self) -> None:
        self.start_server("-W 4000")
        silent = [self.client("T", PING_PONG, f"{send}:hang") for send in (0, 1, 2, 4)]
        silent += [self.client("P", "-i 3 RW", "2:hang"), self.client("R", "-w 2", "3:hang")]
        for client in silent:
            client.await_line("hanging")
        self.check_server_works()
        self.client("P", "-i 3 RW").finish()
        for client in silent:
            client.kill()
        self.quit_server()

    def test_silent_clients_cannot_keep_the_server_from_quitting(self) -> None:
        self.start_server("-W 3")
        self.client("T", PING_PONG, "0:hang").await_line("hanging")
        self.client("T", PING_PONG, "4:hang").await_line("hanging")
        # Its command announces four billion transfers.
        self.client("P", "-i 3 RW", "1:poke:532:4000000000 2:hang").await_line("hanging")
        self.quit_server()
        self.assertEqual(self.server.output.count("gave up waiting"), 3)


class WrongData(ServerCase):
    def test_misplaced_bytes_fail_both_sides_even_in_the_last_iteration(self) -> None:
        self.start_server()
        cause = "wrong data in iteration 0 of client SR 256 2 on endpoint 0: byte 0 is"
        self.client("T", "-V -i 1 client SR 256 2", "4:swap").finish(FAILED, cause)
        self.check_server_works()
        self.quit_server(FAILED)
        self.assertIn(cause, self.server.output)

    def test_the_client_checks_data_too(self) -> None:
        self.start_server(faults="3:poke:4096:0")
        self.client("T", "-V server SR 5000").finish(FAILED, "FAILED: wrong data.*byte 4096 is")

    def test_the_plain_dialect_checks_data(self) -> None:
        self.start_server()
        self.client("T", "-V client SR 256", "0:poke:4096:0 4:poke:8:0").finish(FAILED)
        self.server.await_line("wrong data.*byte 8 is 0x00, not 0x01")

    def test_the_srq_test_checks_data(self) -> None:
        self.start_server()
        self.client("R", "-w 2", "5:poke:0:0").finish(FAILED, "wrong data in message 3 of endp")


class LostServer(ServerCase):
    def test_a_client_fails_if_nobody_listens(self) -> None:
        self.start_server()
        self.quit_server()
        self.client("Q").finish(FAILED, "cannot connect")

    def test_a_client_fails_if_its_server_dies(self) -> None:
        self.start_server(faults="5:exit")
        self.client("T", ENDLESS).finish(FAILED, "the connection ended")

    def test_a_client_gives_up_on_a_silent_server(self) -> None:
        self.start_server(faults="0:hang")
        self.client("T", f"-W 2 {ENDLESS}").finish(FAILED, "gave up waiting for .* answer")

    def test_a_client_gives_up_on_a_stopped_server(self) -> None:
        self.start_server()
        self.server.popen.send_signal(signal.SIGSTOP)
        self.client("Q", "-W 1").finish(FAILED, "gave up waiting|cannot connect")

    def test_a_running_test_outlasts_a_quit(self) -> None:
        self.start_server()
        client = self.client("T", f"-d -i 20000 {PING_PONG}")
        for _ in ("control", "data"):
            client.await_line("ESTABLISHED")
        client.popen.send_signal(signal.SIGSTOP)
        self.client("Q").finish()
        client.popen.send_signal(signal.SIGCONT)
        client.finish(PASSED, "Total WQE")
        self.server.finish(PASSED, "(?s)test finished.*Exiting")


if __name__ == "__main__":
    main()
