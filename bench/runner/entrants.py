"""Who runs a job: each stack, in every version and setting that may be its best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .rows import KIB, Job

OURS = "udapl"
PEERS = ("UCX", "libfabric")
LIMIT = "limit"
STACKS = (OURS, *PEERS, LIMIT)
OTHER_BUILD = "other"
# Work for which the targets compare udapl only with itself.
OURS_ALONE = ("slow-page", "waiter", "after-polling", "reply", "footprint", "instructions")


@dataclass(frozen=True)
class Entrant:
    stack: str
    program: str
    environment: str = ""
    setup: str = ""
    job: str = ""
    newest: bool = False  # Loads conda-forge's build of the library in place of the system's.

    def settings(self) -> str:
        return " ".join(f"{self.environment} {self.setup} {self.job}".split())

    def __str__(self) -> str:
        return f"{self.stack}{' newest' * self.newest} {self.settings()}".strip()


def is_small_ping_pong(job: Job) -> bool:
    return job.work.endswith("latency") and job.size <= 256 and not job.waits


def ucx(job: Job) -> Iterator[Entrant]:
    plain = Entrant("UCX", "bench-ucx")
    sends = job.work in ("latency", "send", "threads", "all-to-all")
    if job.passive:
        return  # On malloc memory, nothing arrives until the target calls the library.
    if job.transport == "tcp" and job.connections > 1000:
        return  # It takes over a millisecond to make each.
    yield plain
    if job.work == "send" and job.transport == "shm" and job.size <= 8 * KIB:
        yield replace(plain, job="credits=on")
    if sends and job.size <= 8 * KIB:
        # One read of a socket can bring more messages than there are buffers posted.
        credits = job.work == "send" and job.transport == "tcp"
        yield replace(plain, setup="api=am", job="credits=on" * credits)
    if job.transport == "tcp":
        if job.size >= 8 * KIB:
            segments = "UCX_TCP_TX_SEG_SIZE=64k"
            yield replace(plain, environment=f"{segments} UCX_RNDV_THRESH=256k "
                                             "UCX_RNDV_SCHEME=put_zcopy")
            if sends:
                yield replace(plain, environment=f"{segments} UCX_RNDV_THRESH=inf")
    elif sends and job.size >= 8 * KIB:
        yield replace(plain, environment="UCX_RNDV_THRESH=inf")
        yield replace(plain, environment="UCX_TLS=posix")
    elif job.size >= 8 * KIB and job.memory == "malloc":
        yield replace(plain, environment="UCX_TLS=posix")


def libfabric(job: Job) -> Iterator[Entrant]:
    plain = Entrant("libfabric", "bench-libfabric")
    if job.memory == "shared" or job.passive:
        return
    if job.transport == "tcp":
        if job.work != "add":
            yield plain
        return
    if job.work == "scale" and job.connections > 1:
        return  # Its shm provider has no connections.
    if job.work == "send":
        plain = replace(plain, job="credits=on")
    yield plain
    if job.size > 4 * KIB:
        yield replace(plain, environment="FI_SHM_DISABLE_CMA=1")


def limit(job: Job) -> Iterator[Entrant]:
    plain = Entrant(LIMIT, "bench-ring" if job.transport == "shm" else "bench-socket")
    if job.work in ("scale", "all-to-all", "threads", "register") or job.passive:
        return
    if job.extended or job.window == 1:
        return
    if job.memory == "shared" and job.work != "send":
        yield plain
        return
    # With no library, RDMA on private memory is a send.
    as_send = {"write": "work=send", "read": "work=send", "write-latency": "work=latency"}
    plain = replace(plain, job=as_send.get(job.work, ""))
    if job.transport == "tcp":
        streams = job.work in ("send", "write", "read")
        if streams:
            yield replace(plain, setup="batch=256")
        if not streams or job.size > 16 * KIB:
            yield plain
        return
    yield plain
    if job.size >= 4 * KIB:
        yield replace(plain, setup="ring=2048")
        yield replace(plain, setup="copy=string")
        yield replace(plain, setup="copy=stream")
    if job.size >= 32 * KIB:
        yield replace(plain, program="bench-halves")


def entrants(job: Job) -> list[Entrant]:
    if job.work == "instructions":
        ours = [Entrant(OURS, "bench-instructions")]
    else:  # An empty dat_evd_dequeue rests the core by itself.
        ours = [Entrant(OURS, "bench-dat2" if job.extended else "bench-dat", job="pause=off")]
    # An older build has no DAT 2.0, and can use up the machine's memory in a large job.
    if job.processes <= 64 and not job.extended:
        ours.append(replace(ours[0], stack=OTHER_BUILD))
    if job.datagrams:
        return ours
    if job.work in OURS_ALONE or job.nap or job.cpus == 1 or job.unsealed or job.adapter:
        return ours
    peers = [] if job.work == "scale" and not job.srq else [*ucx(job), *libfabric(job)]
    if is_small_ping_pong(job) and job.transport == "shm":
        peers += [replace(peer, job=f"{peer.job} pause=off") for peer in peers]
    newest = [replace(peer, newest=True) for peer in peers]
    if job.connections > 100:
        peers = []  # Debian's libfabric looks at every socket in every poll.
    elif job.processes > 8:
        peers = []  # A run takes seconds.
    return [*ours, *peers, *newest, *limit(job)]
