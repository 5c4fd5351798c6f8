// The words for a sheet's codes, which datstat and dat_ep_query share. Each takes any value.
#pragma once

#include "base/stats/sheet.hpp"

namespace stats {

constexpr const char* words_for(State state) {
  switch (state) {
    case State::kUnconnected: return "unconnected";
    case State::kReserved: return "reserved";
    case State::kRequested: return "requested";
    case State::kConnecting: return "connecting";
    case State::kAccepting: return "accepting";
    case State::kConnected: return "connected";
    case State::kDisconnecting: return "disconnecting";
    case State::kDisconnected: return "disconnected";
    case State::kDatagram: return "datagram";
  }
  return "unknown";
}

/// Empty for none.
constexpr const char* words_for(Path path) {
  switch (path) {
    case Path::kShm: return "shm";
    case Path::kTcp: return "tcp";
    case Path::kVerbs: return "verbs";
    default: return "";
  }
}

/// Empty for none.
constexpr const char* words_for(Detour detour) {
  switch (detour) {
    case Detour::kOtherHost: return "the peer is on another host, and the adapter is not verbs";
    case Detour::kShmOff: return "the adapter has shm=off";
    case Detour::kNoShmListener:
      return "the listener has shm=off, or is another library or release";
    case Detour::kOtherUser: return "the peer is not known to be the same user";
    case Detour::kNoMemoryFile: return "this process may not make or pass memory files";
    case Detour::kPeerRefused: return "the listener may not share memory with this process";
    case Detour::kPeerChose: return "the caller did not use shared memory";
    case Detour::kVerbsAdapter: return "a verbs adapter does not use shared memory";
    default: return "";
  }
}

}  // namespace stats
