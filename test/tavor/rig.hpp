// The transport module with no device and no thread. The test plays both the core and the link.
#pragma once

#include <vector>

#include "provider/adapter.hpp"
#include "provider/memory/region.hpp"
#include "provider/tavor/queue_pair.hpp"

namespace tavor::rig {

struct Completion {
  uint64_t cookie;
  Status status = Status::kSuccess;
  friend bool operator==(Completion, Completion) = default;
};
using Completions = std::vector<Completion>;

struct Adapter {
  size_t lists_to_reap() { return transport.reap_list().size(); }
  memory::Region enroll(std::span<std::byte> memory,
                        uint8_t access = memory::kLocalRead | memory::kLocalWrite) {
    return {open, domain, reinterpret_cast<uintptr_t>(memory.data()), memory.size(), access};
  }

  provider::Adapter open{base::Address::localhost(), {}, [](provider::Transport&) {}};
  provider::Transport& transport = open.home();
  provider::Domain domain = open.make_domain();
};

/// As a base class, it is there before the queue that keeps its counts in it.
template <class Record>
struct Counted {
  Record counts{};
};

struct Srq final : Counted<stats::Receives>, ReceiveQueue {
  Srq(Adapter& adapter, uint32_t capacity, uint32_t max_segments)
      : ReceiveQueue(counts, adapter.transport.reap_list(), &adapter.domain, capacity,
                     max_segments) {}
};

struct Cq final : private CompletionQueue::Owner, Counted<stats::Evd>, CompletionQueue {
  explicit Cq(Adapter& adapter, uint32_t length = 1024, Moderation moderation = {})
      : CompletionQueue(*this, counts, adapter.transport.lane().timers(), length, moderation) {}

  Completions poll(size_t most = SIZE_MAX);

  unsigned notifications = 0;
  unsigned overflows = 0;

 private:
  void notified() noexcept override { ++notifications; }
  void overflowed() noexcept override { ++overflows; }
};

struct Work {
  uint64_t cookie = 0;
  Opcode opcode = Opcode::kSend;
  uint8_t flags = 0;
  std::vector<Segment> segments = {};
  uint64_t remote_address = 0;
  memory::Key remote_key = 0;
};

Segment segment_of(const memory::Region& region, uint32_t offset, uint32_t length);

/// False if the queue is full.
bool post_receive(ReceiveQueue& queue, uint64_t cookie, const std::vector<Segment>& segments = {});

/// Flushes when its link ends, as the core does.
struct Endpoint final : private QueuePair::Owner, Counted<stats::Endpoint>, QueuePair {
  Endpoint(Adapter& adapter, Cq& request_cq, Cq& receive_cq, const Shape& shape,
           ReceiveQueue* shared = nullptr);

  /// False if the queue is full.
  bool post(const Work& work);
  void disconnect();

  bool open = false;
  bool accepts_claims = true;

 private:
  void established(provider::Bytes) noexcept override { open = true; }
  void ended(provider::Outcome) noexcept override { disconnect(); }
  bool claimed_receive() noexcept override { return accepts_claims; }
};

/// Does nothing until the test says so.
struct FakeLink final : provider::Link {
  void join(QueuePair& queue_pair, uint32_t peer_reads_in = 2);

  /// Each takes one step, or says that it could not.
  bool issue();
  bool retire();
  bool deliver(bool solicited = false);
  /// Issues and retires all that it can.
  void run();

  void doorbell(tavor::Entry& /*posted*/) noexcept override { ++doorbells; }
  void receives_ready() noexcept override;
  void finish() noexcept override {}
  void abort(provider::Outcome) noexcept override { ++aborts; }

  QueuePair* queue_pair = nullptr;
  unsigned messages_waiting = 0;  ///< Delivered as soon as there are receives.
  unsigned doorbells = 0;
  unsigned aborts = 0;
};

/// An endpoint on a fake link, with one completion queue.
struct Bench {
  explicit Bench(const QueuePair::Shape& shape = {4, 2, 4, 2})
      : ep(std::make_unique<Endpoint>(adapter, cq, cq, shape)) {
    link.join(*ep);
  }

  Adapter adapter;
  Cq cq{adapter};
  FakeLink link;
  std::unique_ptr<Endpoint> ep;
};

}  // namespace tavor::rig
