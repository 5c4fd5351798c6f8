#include "test/tavor/rig.hpp"

namespace tavor::rig {
namespace {

void fill(Entry& entry, uint64_t cookie, uint8_t flags, const std::vector<Segment>& segments) {
  entry.cookie.value = cookie;
  entry.status = Status::kSuccess;
  entry.flags = flags;
  entry.segment_count = static_cast<uint8_t>(segments.size());
  std::copy(segments.begin(), segments.end(), entry.segment_array());
  entry.length = 0;
  for (const Segment& segment : segments) entry.length += segment.length;
}

}  // namespace

Completions Cq::poll(size_t most) {
  Completions polled;
  for (; polled.size() < most && front(); pop()) {
    polled.push_back({front()->cookie.value, front()->status});
  }
  return polled;
}

Segment segment_of(const memory::Region& region, uint32_t offset, uint32_t length) {
  return {region.grant().address + offset, length, region.key()};
}

bool post_receive(ReceiveQueue& queue, uint64_t cookie, const std::vector<Segment>& segments) {
  Entry* entry = queue.vacant();
  if (!entry) return false;
  fill(*entry, cookie, 0, segments);
  queue.post(*entry);
  return true;
}

Endpoint::Endpoint(Adapter& adapter, Cq& request_cq, Cq& receive_cq, const Shape& shape,
                   ReceiveQueue* shared)
    : QueuePair(adapter.transport, *this, this, counts, shape, shared) {
  configure({&adapter.domain, &request_cq, &receive_cq, 4, 4});
}

bool Endpoint::post(const Work& work) {
  Entry* entry = requests().has_room() ? &requests().vacant() : nullptr;
  if (!entry) return false;
  fill(*entry, work.cookie, work.flags, work.segments);
  entry->opcode = work.opcode;
  entry->remote_address = work.remote_address;
  entry->remote_key = work.remote_key;
  requests().post(*entry);
  link() ? link()->doorbell(*entry) : flush();
  return true;
}

void Endpoint::disconnect() {
  open = false;
  abort(provider::Outcome::kDisconnected);
  flush();
}

void FakeLink::join(QueuePair& joined, uint32_t peer_reads_in) {
  queue_pair = &joined;
  joined.attach(*this);
  joined.established({}, peer_reads_in);
}

bool FakeLink::issue() {
  const Entry* request = queue_pair->next_request();
  if (request) queue_pair->issued(*request);
  return request;
}

bool FakeLink::retire() {
  Entry* request = queue_pair->oldest_request();
  if (request) queue_pair->retire(*request);
  return request;
}

bool FakeLink::deliver(bool solicited) {
  if (!queue_pair->claim_receive()) return false;
  queue_pair->received(0, solicited);
  return true;
}

void FakeLink::run() {
  while (issue() || retire()) {
  }
}

void FakeLink::receives_ready() noexcept {
  while (messages_waiting > 0 && deliver()) --messages_waiting;
}

}  // namespace tavor::rig
