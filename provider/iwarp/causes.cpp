#include "provider/iwarp/causes.hpp"

#include <cerrno>

namespace iwarp {
namespace {

const char* cause_of(Fault fault) noexcept {
  switch (fault) {
    case Fault::kLocal: return "resources ran out";
    case Fault::kReadKey:
    case Fault::kReadBounds:
    case Fault::kReadRights:
    case Fault::kReadDomain:
    case Fault::kCannotInvalidate:
    case Fault::kTaggedKey:
    case Fault::kTaggedBounds:
    case Fault::kTaggedDomain: return provider::cause::kBadKey;
    case Fault::kTooManyReads: return provider::cause::kBadRead;
    case Fault::kCrc: return "a frame from the peer failed its CRC";
    default: return provider::cause::kProtocol;
  }
}

}  // namespace

const char* cause_of_end(const Stream& stream, bool timed_out) noexcept {
  if (stream.terminate) return cause_of(stream.terminate->fault);
  if (stream.broken) return provider::cause::kPeerBroke;
  if (timed_out) return provider::cause::kStalled;
  switch (stream.socket.failure()) {
    case 0: return nullptr;
    case EPIPE:
    case ECONNRESET: return "TCP was reset: the peer's process ended, or gave the connection up";
    case ETIMEDOUT: return "the peer's host was silent for dead_peer_s";
    default: return "the network to the peer failed";
  }
}

}  // namespace iwarp
