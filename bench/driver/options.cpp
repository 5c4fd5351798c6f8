#include "bench/driver/options.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string_view>

#include "bench/driver/failure.hpp"

namespace bench {

const char* const kUsage = R"(Arguments are key=value words. With work=, the client measures once.
Without, it reads a job from each line of standard input. It prints a line of JSON for each job.

Set-up:
  transport=shm|tcp    shared memory, or TCP on loopback
  processes=2          up to 256, for work=all-to-all and work=footprint
  cpus=2               1 puts every process on the same CPU
  depth=512            length of each connection's queues
  waits=off            block for events, where the default is to poll
  srq=off              connections share one receive queue
  unsealed=off         DAT: the file of memory=shared may shrink
  extended=off         asks for atomics and immediate data; DAT: use bench-dat2
  datagrams=off        bench-dat2: work=latency sends datagrams; needs sink=64
  adapter=NAME         DAT: another entry of the dat.conf in use
  api=tag|am           UCX: tagged or active messages
  copy=vector|string|stream   bare ring: how the sender copies
  ring=512             bare ring: KiB for payloads, a power of two from 64 to 2048
  batch=1              bare socket: messages that share a system call

Job:
  work=latency         send ping-pong; ns one way
       write-latency   RDMA write ping-pong; ns one way
       send|write|read a stream of these; ns each
       add             extended: a stream of fetch-and-adds; ns each
       immediate-latency   extended: ping-pong of writes with immediate data; ns one way
       register        register, write, wait and free; ns each
       scale           latency and costs with idle connections
       all-to-all      every process sends to every other; ns a round
       footprint       memory kept after such rounds, of 8 bytes and then of size=
       after-polling   a write to a target that has just stopped polling; ns a round trip
       reply           a write and a reply, after which their sender blocks; ns a round trip
       threads         each thread sends to itself; ns each, of all together
       waiter          DAT: a ping to a sleeping thread; ns a round trip
       slow-page       DAT: the same while another thread waits for a page; the slowest
  size=8               bytes in a message
  ms=1000              length of the timed run
  source=0 sink=0      where the buffers start within a page
  used=off             a stream: write and check every byte of every message
  window=0             transfers in flight; 0 chooses by size
  credits=off          send: never run ahead of the posted receives
  delay=0              latency: microseconds before each reply, not counted
  nap=0                write: microseconds that the target sleeps between polls
  passive=off          ping-pong, nap: the target makes no call
  pause=on             rest the core after a poll that finds nothing
  yields=off           give up the core after such a poll
  memory=malloc|shared shared is whatever the library can map into its peer
  connections=1        scale: how many in all
  threads=1            threads: 1 or 2
  burst=0              waiter: writes that another thread posts every 0.5 ms
)";

namespace {

/// One word. Each `sets` stores the value if the key matches.
class Word {
 public:
  explicit Word(const std::string& text) : text_(text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) return;
    key_ = text.substr(0, equals);
    value_ = text.substr(equals + 1);
  }

  bool sets(std::string_view key, size_t& field, size_t least, size_t most) const {
    if (key != key_) return false;
    const char* end = value_.data() + value_.size();
    const auto parsed = std::from_chars(value_.data(), end, field);
    if (parsed.ec != std::errc{} || parsed.ptr != end || field < least || field > most) {
      fail(text_ + ": expected a number from " + std::to_string(least) + " to " +
           std::to_string(most));
    }
    return true;
  }

  bool sets(std::string_view key, std::string& field,
            std::initializer_list<std::string_view> choices = {}) const {
    if (key != key_) return false;
    if (choices.size() != 0 && std::find(choices.begin(), choices.end(), value_) == choices.end()) {
      std::string message = text_ + ": expected one of";
      for (const std::string_view choice : choices) message.append(" ").append(choice);
      fail(message);
    }
    field = value_;
    return true;
  }

  bool sets(std::string_view key, bool& field) const {
    std::string state;
    if (!sets(key, state, {"on", "off"})) return false;
    field = state == "on";
    return true;
  }

 private:
  std::string text_, key_, value_;
};

}  // namespace

bool accept_word(const std::string& text, Setup& setup) {
  const Word word(text);
  return word.sets("transport", setup.transport, {"shm", "tcp"}) ||
         word.sets("processes", setup.processes, 2, kMaxProcesses) ||
         word.sets("cpus", setup.cpus, 1, 2) || word.sets("unsealed", setup.unsealed) ||
         word.sets("depth", setup.depth, 4, kMaxDepth) || word.sets("waits", setup.waits) ||
         word.sets("srq", setup.srq) || word.sets("extended", setup.extended) ||
         word.sets("datagrams", setup.datagrams) || word.sets("adapter", setup.adapter) ||
         word.sets("api", setup.api, {"tag", "am"}) || word.sets("ring", setup.ring, 64, 2048) ||
         word.sets("copy", setup.copy, {"vector", "string", "stream"}) ||
         word.sets("batch", setup.batch, 1, kMaxDepth);
}

bool accept_word(const std::string& text, Job& job) {
  const Word word(text);
  return word.sets("work", job.work,
                   {"latency", "write-latency", "send", "write", "read", "register", "scale",
                    "all-to-all", "footprint", "after-polling", "reply", "threads", "waiter",
                    "slow-page", "add", "immediate-latency"}) ||
         word.sets("size", job.size, 1, 16 << 20) || word.sets("ms", job.ms, 1, 600'000) ||
         word.sets("source", job.source, 0, 4095) || word.sets("sink", job.sink, 0, 4095) ||
         word.sets("window", job.window, 0, kMaxDepth) ||
         word.sets("delay", job.delay, 0, 10'000) || word.sets("nap", job.nap, 0, 10'000) ||
         word.sets("threads", job.threads, 1, 2) || word.sets("burst", job.burst, 0, 128) ||
         word.sets("connections", job.connections, 1, 16'000) ||
         word.sets("memory", job.memory, {"malloc", "shared"}) || word.sets("used", job.used) ||
         word.sets("passive", job.passive) || word.sets("credits", job.credits) ||
         word.sets("pause", job.pause) || word.sets("yields", job.yields);
}

}  // namespace bench
