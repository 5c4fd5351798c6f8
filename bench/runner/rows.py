"""What is measured, and the target for each figure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

KIB = 1024
MIB = 1024 * KIB
TRANSPORTS = ("shm", "tcp")
SIZES = [1 << power for power in range(23)]
CONNECTIONS = (1, 10, 100, 1000, 4000)
SETUP = ("transport", "adapter", "waits", "srq", "unsealed", "extended", "datagrams", "depth",
         "processes", "cpus")


@dataclass(frozen=True)
class Job:
    """One measurement. The fields are a client's settings, with its defaults."""

    transport: str
    work: str
    size: int = 8
    source: int = 0
    sink: int = 0
    window: int = 0
    delay: int = 0
    nap: int = 0
    connections: int = 1
    threads: int = 1
    burst: int = 0
    memory: str = "malloc"
    adapter: str = ""
    used: bool = False
    passive: bool = False
    yields: bool = False
    waits: bool = False
    srq: bool = False
    unsealed: bool = False
    extended: bool = False
    datagrams: bool = False
    depth: int = 512
    processes: int = 2
    cpus: int = 2

    @property
    def pinned(self) -> bool:
        """Whether each process is timed on a CPU of its own."""
        return self.processes <= self.cpus and self.work != "instructions"

    def words(self, setup: bool) -> list[str]:
        """The settings that differ from the default: those for a client's life, or the rest."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            for_life = field.name in SETUP
            if value != field.default and for_life == setup:
                words.append(f"{field.name}={'on' if value is True else value}")
        return words

    def __str__(self) -> str:
        return " ".join(self.words(setup=True) + self.words(setup=False))


@dataclass(frozen=True)
class Unit:
    label: str
    convert: Callable[[float, Job], float]
    figure: str = "ns"
    more_is_better: bool = False
    by_placement: bool = True


NS = Unit("ns", lambda ns, _: ns)
US = Unit("µs", lambda ns, _: ns / 1e3)
RATE = Unit("M/s", lambda ns, _: 1e3 / ns, more_is_better=True)
BANDWIDTH = Unit("GB/s", lambda ns, job: job.size / ns, more_is_better=True)
RESIDENT = Unit("KiB", lambda size, _: size / KIB, "resident_bytes", by_placement=False)
IDLE = Unit("% of a core", lambda load, _: load * 100, "idle_load", by_placement=False)
CONNECTING = replace(US, figure="connect_ns", by_placement=False)
ROUND = replace(US, by_placement=False)
COUNT = Unit("instructions", lambda count, _: count, "instructions", by_placement=False)
STALL = Unit("ms", lambda ns, _: ns / 1e6, by_placement=False)
ADDRESS_SPACE = replace(RESIDENT, figure="address_bytes")
FOR_A_PAIR = replace(RESIDENT, figure="pair_bytes")
IN_ALL = Unit("MiB", lambda size, _: size / MIB, "total_bytes", by_placement=False)
SLOWEST_ROUND = Unit("ms", lambda ns, _: ns / 1e6, "slowest_ns", by_placement=False)


@dataclass(frozen=True)
class Target:
    """A bound on our figure: as a ratio to the better peer's, to another row's, or as it is."""

    bound: float
    row: str | None = None
    absolute: bool = False


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    rounds: int
    ms: int


MAIN = Group("main", "The chief targets", rounds=15, ms=20)
MORE = Group("more", "Waiting, registration, atomics and shared files", rounds=9, ms=15)
ALIGN = Group("align", "Buffer alignment", rounds=5, ms=10)
SWEEP = Group("sweep", "Every size", rounds=9, ms=8)
SCALE = Group("scale", "Many connections and processes", rounds=9, ms=20)
BUSY = Group("busy", "Threads, and programs that do other things", rounds=5, ms=120)
CROWD = Group("crowd", "Memory of a large job", rounds=1, ms=1)
GROUPS = (MAIN, SWEEP, MORE, BUSY, CROWD, ALIGN, SCALE)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    job: Job
    unit: Unit
    targets: tuple[Target, ...] = ()
    group: Group = MAIN
    rounds: int | None = None  # Where they are not the group's.
    ms: int | None = None


def size_text(size: int) -> str:
    for unit, label in ((MIB, "MiB"), (KIB, "KiB")):
        if size >= unit:
            return f"{size // unit} {label}"
    return f"{size} B"


def size_name(size: int) -> str:
    return size_text(size).replace(" ", "").removesuffix("B").removesuffix("i").lower()


def time_unit(transport: str) -> Unit:
    return NS if transport == "shm" else US


def against_peer(transport: str, shm: float, tcp: float) -> tuple[Target]:
    return (Target(shm if transport == "shm" else tcp),)


def connections(transport: str, count: int) -> Job:
    return Job(transport, "scale", connections=count, srq=True, depth=16)


def all_to_all(transport: str, processes: int) -> Job:
    return Job(transport, "all-to-all", waits=True, yields=True, srq=True,
               depth=max(64, 4 * processes), processes=processes)


def stream_rows(transport: str, work: str) -> Iterator[Row]:
    for size in (4 * KIB, 64 * KIB, MIB) if work == "send" else (64 * KIB, MIB):
        if work == "send":
            name, what = f"bw-{size_name(size)}", "sends"
        else:
            name, what = work + f"-{size_name(size)}" * (size != MIB), f"RDMA {work}s"
        for used in (False, True):
            yield Row(name + "-used" * used, f"{size_text(size)} {what}" + ", used" * used,
                      Job(transport, work, size, used=used), BANDWIDTH,
                      against_peer(transport, 1.1, 6 if size == 4 * KIB else 1.05))


def main_rows(transport: str) -> Iterator[Row]:
    time = time_unit(transport)
    put = Job(transport, "write-latency")
    yield Row("latency", "8 B send, one way", Job(transport, "latency"), time, (Target(0.95),))
    yield Row("put", "8 B RDMA write, one way", put, time, (Target(0.95),))
    yield Row("rate", "8 B sends", Job(transport, "send"), RATE, against_peer(transport, 1.3, 30))
    for work in ("send", "write", "read"):
        yield from stream_rows(transport, work)
    if transport == "shm":
        yield Row("shared-put", "8 B RDMA write, shared file", replace(put, memory="shared"), NS,
                  (Target(1.1),))
    # Each run of these starts new processes, or many.
    yield Row("connect", "1,000 connections: set-up of each", connections(transport, 1000),
              CONNECTING, against_peer(transport, 1, 1.2), rounds=7)
    yield Row("two-threads", "8 B sends, two threads", Job(transport, "threads", threads=2),
              replace(RATE, by_placement=False), (Target(1),), rounds=7, ms=60)
    for count, ms in ((8, 60), (64, 400)):
        yield Row(f"all-to-all-{count}", f"{count} processes all-to-all: a round",
                  all_to_all(transport, count), ROUND, (Target(1),), rounds=5, ms=ms)
    if transport == "shm":
        yield Row("instructions", "8 B send, post to dequeue", Job(transport, "instructions"),
                  COUNT, (Target(450, absolute=True),))


def align_rows(transport: str) -> Iterator[Row]:
    for row in stream_rows(transport, "send"):
        for source, sink in ((16, 16), (0, 16), (2051, 1)):
            yield Row(f"{row.name}-at-{source}-{sink}", f"{row.title}, +{source} to +{sink}",
                      replace(row.job, source=source, sink=sink), BANDWIDTH,
                      (Target(1), Target(0.7, row=row.name)), ALIGN)


def more_rows(transport: str) -> Iterator[Row]:
    time = time_unit(transport)
    latency = Job(transport, "latency")
    put = Job(transport, "write-latency")
    write = Job(transport, "write", MIB)
    yield Row("wait", "Waiting, instant reply", replace(latency, waits=True), time,
              against_peer(transport, 0.3, 0.9))
    yield Row("sleep", "Waking from sleep", replace(latency, waits=True, delay=100), US,
              (Target(0.9),))
    yield Row("passive-send", "8 B send, target makes no call", replace(latency, passive=True), US)
    yield Row("passive-put", "8 B RDMA write, target makes no call", replace(put, passive=True), US)
    yield Row("write-one", "1 MiB RDMA write, alone", replace(write, window=1), US)
    yield Row("register", "Register, write 1 MiB, free", replace(write, work="register"), US,
              (Target(1.1, row="write-one"),))
    add = Job(transport, "add", extended=True)
    yield Row("add-latency", "Fetch-and-add, there and back", replace(add, window=1), time,
              (Target(1),))
    yield Row("add-rate", "Fetch-and-adds", add, RATE, (Target(1),))
    yield Row("immediate", "8 B write with immediate, one way",
              replace(add, work="immediate-latency"), time, (Target(1),))
    yield Row("datagram", "8 B datagram, one way",
              replace(latency, extended=True, datagrams=True, sink=64), time,
              (Target(1.2, row="latency"),))
    if transport == "tcp":
        crc = replace(latency, adapter="bench-crc")
        yield Row("crc-latency", "8 B send, one way, with CRCs", crc, time)
        yield Row("crc-bw-1m", "1 MiB sends, with CRCs", replace(crc, work="send", size=MIB),
                  BANDWIDTH)
    if transport == "shm":
        for size in (64 * KIB, MIB):
            yield Row(f"shared-bw-{size_name(size)}", f"{size_text(size)} sends, shared file",
                      Job(transport, "send", size, memory="shared"), BANDWIDTH, (Target(1),))
        for job in (write, replace(write, work="read")):
            yield Row(f"shared-{job.work}", f"1 MiB RDMA {job.work}s, shared file",
                      replace(job, memory="shared"), BANDWIDTH, (Target(0.9),))
        yield Row("unsealed-write", "1 MiB RDMA writes, unsealed file",
                  replace(write, memory="shared", unsealed=True), BANDWIDTH)


def busy_rows(transport: str) -> Iterator[Row]:
    prompt = (Target(200, absolute=True),)
    threads = Job(transport, "threads")
    yield Row("threads-1", "8 B sends, one thread", threads, RATE)
    yield Row("threads-2", "8 B sends, two threads of one IA", replace(threads, threads=2), RATE,
              (Target(1.7, row="threads-1"),))
    yield Row("slow-page", "Slowest round trip beside a slow page", Job(transport, "slow-page"),
              STALL, (Target(10, absolute=True),))
    waiter = Job(transport, "waiter")
    yield Row("waiter", "Round trip to a waiter", waiter, ROUND)
    yield Row("waiter-posts", "Round trip to a waiter beside posts", replace(waiter, burst=64),
              ROUND, (Target(1.2, row="waiter"),))
    yield Row("after-polling", "Write to a target that has stopped polling",
              Job(transport, "after-polling"), ROUND, prompt)
    yield Row("reply", "Write and reply, then block", Job(transport, "reply", 4 * KIB), ROUND,
              prompt)
    napping = Job(transport, "write", MIB, window=1, nap=250)
    yield Row("never-polls", "1 MiB write, target never polls", replace(napping, passive=True),
              ROUND)
    yield Row("seldom-polls", "1 MiB write, target polls now and then", napping, ROUND,
              (Target(2, row="never-polls"),))
    one_cpu = Job(transport, "write-latency", cpus=1)
    yield Row("one-cpu-yield", "Polling on one CPU, with yields", replace(one_cpu, yields=True),
              ROUND)
    yield Row("one-cpu", "Polling on one CPU", one_cpu, ROUND, (Target(5, row="one-cpu-yield"),))


def crowd_rows() -> Iterator[Row]:
    for count in (64, 256):
        job = Job("shm", "footprint", 256 * KIB, depth=16, processes=count)
        yield Row(f"address-{count}", f"{count} processes: address space for a peer", job,
                  ADDRESS_SPACE, (Target(1024, absolute=True),))
        yield Row(f"pair-{count}", f"{count} processes: memory for a pair, after 8 B", job,
                  FOR_A_PAIR, (Target(64, absolute=True),))
        yield Row(f"total-{count}", f"{count} processes: all memory, after 256 KiB", job, IN_ALL,
                  (Target(4096, absolute=True),) if count == 256 else ())


def sweep_rows(transport: str) -> Iterator[Row]:
    # A cliff is a step from half the size that is worse than the last of these.
    kinds = (("latency", "latency", US, 1.05, 2.5), ("bw", "send", BANDWIDTH, 0.95, 0.7))
    for kind, work, unit, behind, cliff in kinds:
        for size in SIZES:
            step = Target(cliff, row=f"sweep-{kind}-{size_name(size // 2)}")
            title = f"{size_text(size)} " + ("send, one way" if work == "latency" else "sends")
            yield Row(f"sweep-{kind}-{size_name(size)}", title, Job(transport, work, size), unit,
                      (Target(behind), step) if size > 1 else (Target(behind),), SWEEP)


def scale_rows(transport: str) -> Iterator[Row]:
    time = time_unit(transport)
    for count in CONNECTIONS:
        job = connections(transport, count)
        many = f"{count:,} connection" + "s" * (count > 1)
        flat = (Target(1.2, row="srq-1"),) if count > 1 else ()
        yield Row(f"plain-{count}", f"{many}, own queues: one way", replace(job, srq=False), time)
        yield Row(f"srq-{count}", f"{many}, SRQ: one way", job, time,
                  (*flat, Target(1.1, row=f"plain-{count}")))
        if count == 1:
            continue
        linear = (Target(1.5, row="connect-100"),) if count > 100 else ()
        yield Row(f"memory-{count}", f"{many}: memory for each", job, RESIDENT,
                  (Target(8, absolute=True),))
        yield Row(f"connect-{count}", f"{many}: set-up of each", job, CONNECTING, linear)
        yield Row(f"idle-{count}", f"{many}: idle load", job, IDLE, (Target(0.05, absolute=True),))
    yield Row("srq-rate", "8 B sends to an SRQ", Job(transport, "send", srq=True), RATE,
              (Target(0.91, row="rate"),))
    crowd = all_to_all(transport, 8)
    yield Row("all-to-all", "8 processes all-to-all: a round", crowd, ROUND,
              (Target(1000, absolute=True),))
    yield Row("all-to-all-slowest", "8 processes all-to-all: slowest round", crowd, SLOWEST_ROUND)


def all_rows() -> list[Row]:
    rows = [replace(row, group=CROWD) for row in crowd_rows()]
    for transport in TRANSPORTS:
        rows += main_rows(transport)
        rows += (replace(row, group=MORE) for row in more_rows(transport))
        rows += align_rows(transport)
        rows += (replace(row, group=BUSY) for row in busy_rows(transport))
        rows += sweep_rows(transport)
        rows += (replace(row, group=SCALE) for row in scale_rows(transport))
    return sorted(rows, key=lambda row: GROUPS.index(row.group))


ROWS = all_rows()


def find_row(transport: str, name: str) -> Row:
    return next(row for row in ROWS if row.job.transport == transport and row.name == name)
