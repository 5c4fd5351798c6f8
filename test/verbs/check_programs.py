#!/usr/bin/env python3
"""Whole programs on rxe and siw: datinfo on instance data, libdapl2 as a peer, and dapltest."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from python_tests import main

BUILD = Path(os.environ["UDAPL_BUILD"])
RXE, SIW = "192.0.2.1", "198.51.100.1"
# Without CAP_IPC_LOCK, which would lift the limit.
NOBODY = ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"]


def setUpModule() -> None:
    subprocess.run([Path(__file__).with_name("in-guest")], check=True)


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def datinfo(instance_data: str, prefix: list[str] | None = None) -> tuple[bool, str]:
    """Whether an adapter with this instance data opens, and what datinfo says of it."""
    with tempfile.NamedTemporaryFile("w") as conf:
        library = "libudapl_tavor.so.1 dapl.1.2"
        conf.write(f'it u1.2 nonthreadsafe default {library} "{instance_data}" ""\n')
        conf.flush()
        result = subprocess.run(
            [*(prefix or []), BUILD / "dat/datinfo/datinfo", "-v", "it"],
            env=os.environ | {"DAT_OVERRIDE": conf.name},
            stdout=subprocess.PIPE,
            text=True,
        )
    # The heading repeats the instance data.
    return result.returncode == 0, result.stdout.replace(f'"{instance_data}"', "")


class Opening(unittest.TestCase):
    def assert_selects(self, instance_data: str, address: str, device: str) -> None:
        opened, text = datinfo(instance_data)
        self.assertTrue(opened, text)
        self.assertIn(address, text)
        self.assertIn(device, text)

    def assert_refused(self, instance_data: str, cause: str, *prefix: str) -> None:
        opened, text = datinfo(instance_data, list(prefix))
        self.assertFalse(opened, text)
        self.assertIn(cause, text)

    def test_an_interface_selects_its_device(self) -> None:
        self.assert_selects("rxenet 0", RXE, "rxe0")
        self.assert_selects("siwnet 0 cq_count=2", SIW, "siw0")

    def test_a_device_and_port_select_their_address(self) -> None:
        self.assert_selects("rxe0 1", RXE, "rxe0")
        self.assert_selects("siw0 0", SIW, "siw0")

    def test_an_address_selects_its_device(self) -> None:
        self.assert_selects(SIW, SIW, "siw0")
        self.assert_selects("2001:db8:1::1 0", "2001:db8:1::1", "rxe0")

    def test_a_host_name_selects_its_device(self) -> None:
        with tempfile.NamedTemporaryFile("w") as hosts:
            hosts.write(f"{SIW} node-rdma\n")
            hosts.flush()
            shell(f"mount --bind {hosts.name} /etc/hosts")
            self.addCleanup(shell, "umount /etc/hosts")
            self.assert_selects("node-rdma 0", SIW, "siw0")

    def test_built_in_names_are_listed_and_open(self) -> None:
        names = subprocess.check_output(
            [BUILD / "dat/datinfo/datinfo", "-l"], env=os.environ | {"DAT_OVERRIDE": "/dev/null"}
        )
        self.assertEqual(sorted(names.split()[:2]), [b"verbs-rxenet", b"verbs-siwnet"])

    def test_what_is_missing_is_named(self) -> None:
        self.assert_refused("mlx4_0 1", "'mlx4_0' names no RDMA device")
        self.assert_refused("ib0 0", "'ib0' names no RDMA device")
        self.assert_refused("rxe0 2", "rxe0 has no port 2")
        self.assert_refused("verbs lo", "no RDMA device has the address 127.0.0.1")

    def test_a_port_that_is_down_is_named(self) -> None:
        shell(
            "ip link add unplugged type veth peer name far && ip link set unplugged up && "
            "ip address add 203.0.113.1/24 dev unplugged && "
            "rdma link add rxe1 type rxe netdev unplugged"
        )
        self.addCleanup(shell, "rdma link delete rxe1 && ip link delete unplugged")
        self.assert_refused("unplugged 0", "port 1 of rxe1 is not active")
        shell("ip link set unplugged down")
        self.assert_refused("unplugged 0", "Network is down")
        self.assert_refused("rxe1 1", "port 1 of rxe1")

    def test_a_low_limit_on_locked_memory_is_named(self) -> None:
        self.assert_refused("rxenet 0", "ulimit -l", "prlimit", "--memlock=0", *NOBODY)
        opened, text = datinfo("rxenet 0", ["prlimit", "--memlock=65536", *NOBODY])
        self.assertTrue(opened, text)
        self.assertIn("64 KiB (ulimit -l)", text)


class Interop(unittest.TestCase):
    def start(self, *command: Path | str) -> subprocess.Popen[str]:
        process = self.enterContext(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        self.addCleanup(process.kill)
        return process

    def converse(self, adapter: str, listener: str, caller: str) -> str:
        """Returns how the caller saw the listener's reject."""
        programs = BUILD / "test/verbs"
        if not (programs / "peer-dat2").exists():
            self.skipTest("libdapl-dev was not installed for the build")
        server = self.start(programs / listener, "listen", adapter)
        assert server.stdout
        self.assertEqual(server.stdout.readline(), "listening\n")
        client = self.start(programs / caller, "connect", adapter)
        self.assertEqual(server.stdout.readline(), "done\n")
        said, _ = client.communicate(timeout=60)
        self.assertEqual((client.returncode, server.wait(60)), (0, 0))
        return said.splitlines()[-1]

    def test_we_call_libdapl2_on_rxe(self) -> None:
        self.assertEqual(self.converse("rxe", "peer-dat2", "peer-ours"), "rejected by the peer")

    def test_libdapl2_calls_us_on_rxe(self) -> None:
        self.assertEqual(self.converse("rxe", "peer-ours", "peer-dat2"), "rejected by the peer")

    def test_we_call_libdapl2_on_siw(self) -> None:
        self.assertEqual(self.converse("siw", "peer-dat2", "peer-ours"), "rejected by the peer")

    def test_libdapl2_calls_us_on_siw(self) -> None:
        # It takes no reject on siw for the peer's, not even its own.
        self.assertEqual(self.converse("siw", "peer-ours", "peer-dat2"), "rejected")


class DapltestOnSiw(unittest.TestCase):
    """The validation and SRQ suites, with one segment to a read and an SRQ that never runs dry."""

    def test_validation_and_srq(self) -> None:
        dapltest, where = str(BUILD / "dapltest/dapltest"), ["-D", "siw", "-n", "7100"]
        serve = [dapltest, "-T", "S", *where]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                next(line for line in server.stdout if "Service Point Ready" in line)
                for test in (
                    "-T T -i 20 -V -t 2 -w 2 client RW 4096 1 server RW 2048 4 client SR 1024 4",
                    "-T T -i 2 -V client RW 300001 4 server RR 300001 1 client SR 0 server SR 7 4",
                    "-T R -i 200 -w 4 -p 512 256 4",
                ):
                    words = test.split()
                    subprocess.check_output([dapltest, *words[:2], *where, "-s", SIW, *words[2:]])
            finally:
                server.kill()


if __name__ == "__main__":
    main()
