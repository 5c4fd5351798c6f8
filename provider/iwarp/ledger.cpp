#include "provider/iwarp/ledger.hpp"

namespace iwarp {
namespace {

using tavor::Opcode;
using tavor::Status;

bool is_culprit(const Entry& entry, const Terminate& complaint) noexcept {
  if (!complaint.culprit) return false;
  const Header& frame = *complaint.culprit;
  switch (entry.opcode) {
    case Opcode::kSend: return frame.is_send() && frame.tag == entry.device_word;
    case Opcode::kWrite:
      return frame.op == Op::kWrite && frame.tag == entry.remote_key &&
             frame.offset - entry.remote_address < entry.length;
    default:
      return complaint.read && complaint.read->source_key == entry.remote_key &&
             complaint.read->source == entry.remote_address &&
             complaint.read->length == entry.length;
  }
}

Status status_for(Fault fault) noexcept {
  constexpr unsigned kProtection = 0x01, kTaggedBuffer = 0x11;
  const unsigned layer_and_type = static_cast<unsigned>(fault) >> 8;
  if (layer_and_type == kProtection || layer_and_type == kTaggedBuffer)
    return Status::kRemoteAccess;
  return fault == Fault::kNoReceive ? Status::kReceiverNotReady : Status::kRemoteResponder;
}

}  // namespace

void Ledger::retire_complete() noexcept {
  const bool can_confirm = !stream_.terms.may_be_siw();
  while (retired_ < handed_over_) {
    Entry& entry = at(retired_);
    if (entry.opcode == Opcode::kRead) return;
    if (entry.opcode == Opcode::kWrite && can_confirm && retired_ >= placed_) return;
    retire(entry);
  }
}

void Ledger::placed_before(uint64_t place) noexcept {
  placed_ = std::max(placed_, place);
  handed_over_ = std::max(handed_over_, place);
  retire_complete();
}

bool Ledger::confirm(uint64_t place) noexcept {
  if (answers_ == reads_ || place > framed_) return false;
  ++answers_;
  placed_before(place);
  return true;
}

Entry* Ledger::read_being_answered() noexcept {
  for (uint64_t place = retired_; place < framed_ && answers_ != reads_; ++place) {
    if (at(place).opcode != Opcode::kRead) continue;
    placed_before(place);
    return &at(place);
  }
  return nullptr;
}

void Ledger::answered(Entry& read) noexcept {
  ++answers_;
  retire(read);
  retire_complete();
}

void Ledger::blame(const Terminate& complaint) noexcept {
  // The request at `framed_` may have gone out in part.
  for (uint64_t place = retired_; place <= framed_ && place < admitted_; ++place) {
    if (!is_culprit(at(place), complaint)) continue;
    tavor::QueuePair::blame(at(place), status_for(complaint.fault));
    handed_over_ = place;
    return placed_before(place);
  }
}

void Ledger::write_off() noexcept {
  while (retired_ < handed_over_) {
    Entry& entry = at(retired_);
    if (entry.opcode == Opcode::kRead) return;
    if (entry.opcode == Opcode::kWrite && !entry.has(Entry::kSuppressed)) return;
    retire(entry);
  }
}

}  // namespace iwarp
