#include "provider/iwarp/receive_backlog.hpp"

namespace iwarp {

bool ReceiveBacklog::push(const Header& header, Bytes payload) noexcept {
  const size_t before = frames_.bytes();
  if (!frames_.push(header, payload)) return false;
  device_.backlog_bytes += frames_.bytes() - before;
  messages_ += header.last;
  stream_.queue_pair.record().messages_waiting = messages_;
  return true;
}

void ReceiveBacklog::deliver() noexcept {
  const size_t before = frames_.bytes();
  while (!frames_.empty()) {
    const Header header = frames_.front().header;
    Entry* receive = receive_for(header);
    if (!receive) break;
    if (!stream_.queue_pair.scatter(*receive, header.offset, frames_.front().payload(), true)) {
      stream_.fail_locally(*receive);
      break;
    }
    frames_.pop();
    messages_ -= header.last;
    stream_.queue_pair.record().messages_waiting = messages_;
    if (!placed(header)) break;
  }
  device_.backlog_bytes -= before - frames_.bytes();
}

}  // namespace iwarp
