// The one interface between the core and a device. A device connects, and it moves bytes.
//
// Each lane of an adapter has a Device of its own, and every call in either direction is made
// under that lane's lock. Only calls not marked noexcept may throw, by base::fail() or
// std::bad_alloc, and then they have changed nothing.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/stats/sheet.hpp"
#include "provider/datagram/route.hpp"
#include "provider/progress/lane.hpp"
#include "provider/tavor/entry.hpp"

namespace datagram {
class Endpoint;
}
namespace memory {
class Region;
}
namespace tavor {
class QueuePair;
}

namespace provider {

class Device;

using Bytes = std::span<const std::byte>;

/// What a device keeps for one of our objects, and loses with it.
struct DeviceState {
  virtual ~DeviceState() = default;
};

/// A protection domain.
struct Domain {
  uint32_t id;  // Never 0.
  std::unique_ptr<DeviceState> device_state;
};

/// How a link ended.
enum class Outcome : uint8_t {
  kDisconnected,  // In good order, by either side.
  kBroken,
  kRejected,    // By the peer's program.
  kRefused,     // By anything else on the peer's side.
  kNoListener,  // Worth another try shortly.
  kTryAgain,    // The device went by what it remembered, and knows better now.
  kBusy,        // The listener has no room yet. Worth more tries, until the connect's timeout.
  kNextDevice,  // This device may not serve that peer, so the adapter's next one is to.
  kUnreachable,
};

/// Words for QueuePair::explain() that more than one device needs.
namespace cause {
inline constexpr char kBadKey[] = "the peer's RDMA had a wrong key, range or right";
inline constexpr char kBadRead[] =
    "the peer sent more RDMA reads than max_rdma_read_in, or a misaligned atomic";
inline constexpr char kProtocol[] = "the peer broke the protocol";
inline constexpr char kPeerBroke[] = "the peer broke the connection off; its side knows why";
inline constexpr char kStalled[] = "nothing moved for dead_peer_s while it was opening or closing";
}  // namespace cause

/// One connection. Its device owns it, and may keep it for a while after the queue pair has gone.
/// The link ends when it calls QueuePair::ended(), or in abort(); after either, neither side
/// calls the other, and the link touches no memory of the program's.
class Link {
 public:
  /// A request has been posted, and its keys have just been checked. Comes only between
  /// QueuePair::established() and the end.
  virtual void doorbell(tavor::Entry& posted) noexcept = 0;
  /// Carries out a send, or a write, within the call and with no queue entry; or returns false, and
  /// the request is posted as usual. Comes only after QueuePair::offer_at_once(), when all earlier
  /// requests are finished, for bytes that cannot fault. Must fail from finish() on.
  virtual bool send_at_once(Bytes message) noexcept;
  virtual bool write_at_once(Bytes bytes, uint64_t address, memory::Key key) noexcept;
  /// QueuePair::claim_receive() found nothing earlier, and would now.
  virtual void receives_ready() noexcept = 0;
  /// A graceful disconnect of an established link: finish the posted requests, hand every
  /// completed send over, then end; as kBroken after Settings::dead_peer_time() without progress.
  /// May end within the call.
  virtual void finish() noexcept = 0;
  /// Ends the link within the call and in any state, without calling QueuePair::ended() or
  /// waiting for the peer, which is to see `outcome`: kDisconnected or kBroken.
  virtual void abort(Outcome outcome) noexcept = 0;
  /// The way to a datagram endpoint in the lane at the other end, whose adapter is at `host`.
  /// It outlives the link. Comes only within QueuePair::established(), of a device with an MTU.
  virtual std::unique_ptr<datagram::Route> route_to(const base::Address& /*host*/,
                                                    const datagram::Name& /*peer*/) {
    return nullptr;
  }

 protected:
  ~Link() = default;
};

/// For how long a link that is being disconnected gracefully waits for a receive to be posted.
inline constexpr base::Duration kReceiveGrace = std::chrono::milliseconds(500);

/// An iWARP initiator that has promised no first frame is surely ready for ours by then.
inline constexpr base::Duration kInitiatorsHeadStart = std::chrono::milliseconds(500);

/// A process of this host, as the kernel names it.
struct LocalPeer {
  uid_t user;
  pid_t process = 0;
  uint64_t socket = 0;  // The inode by which to look for the process, if that is not known.
};

/// A peer's request to connect. Destroying it unanswered makes the peer see kRefused.
/// It outlives its listener, and stays valid if the peer gives up.
class ConnectRequest {
 public:
  virtual ~ConnectRequest() = default;

  virtual base::Address remote() const noexcept = 0;
  virtual Bytes private_data() const noexcept = 0;
  /// The name of its device, as in Capabilities.
  virtual std::string_view device_name() const noexcept = 0;
  virtual std::optional<LocalPeer> local_peer() { return std::nullopt; }
  /// Whether the peer is known to have given up.
  virtual bool withdrawn() noexcept { return false; }

  /// Attaches a link, which becomes established or ends, within the call or later.
  /// This call alone is made under the lock of the queue pair's lane, which need not be the
  /// listener's: `device` is that lane's, and of this request's kind.
  virtual void accept(Device& device, tavor::QueuePair& queue_pair, Bytes private_data) = 0;
  /// The peer's link passes the data to QueuePair::rejected().
  virtual void reject(Bytes private_data) noexcept = 0;
  /// No room is left for it to wait in. A device that can has the peer see kBusy.
  virtual void defer() noexcept {}
};

class Acceptor {
 public:
  /// May destroy the request within the call, but not the listener.
  virtual void requested(std::unique_ptr<ConnectRequest> request) noexcept = 0;

 protected:
  ~Acceptor() = default;
};

/// Listens until it is destroyed; the port is free at once then.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual uint16_t port() const noexcept = 0;
  /// Requests are waiting their turn. A device whose callers can wait more cheaply where they
  /// are, as in the kernel's queue, leaves them there meanwhile. May come from within requested().
  virtual void set_paused(bool /*paused*/) noexcept {}
};

/// Something that a user may want to know of a device.
struct Fact {
  const char* name;
  const char* value;
};

/// What an adapter can do is the least that its devices can.
struct Capabilities {
  const char* name = "";
  stats::Path path = stats::Path::kNone;
  uint32_t max_private_data = 248;
  uint32_t max_queue_depth = 1U << 20;
  uint32_t max_shared_queue_depth = 1U << 20;
  uint32_t max_segments = 32;
  uint32_t max_read_segments = 32;
  uint32_t max_shared_segments = 32;
  uint32_t max_reads = 64;  // In flight on a link, each way.
  uint32_t max_length = tavor::kMaxLength;
  bool waits_for_receive = true;
  bool reports_remote_access = true;
  bool tail_lands_last = true;
  // These are taken from the adapter's first device alone.
  bool shares_across_domains = true;  // A queue pair may be in another domain than its SRQ.
  bool read_needs_remote_write = false;
  bool atomics = true;
  bool immediate_data = true;
  bool sends_invalidate = true;
  bool scopes_windows = true;  // It can keep one to a connection.
  uint32_t mtu = 0;            // The longest datagram; 0 if the device has no unreliable service.
  bool counts_drops = true;
  uint32_t room_for_preface = 0;  // What that takes of max_private_data.
  bool registers_memory = false;  // It has keys of its own. Such an adapter has only one lane.
  uint32_t max_domains = ~0U;
  uint32_t max_queue_pairs = ~0U;
  uint32_t max_shared_queues = ~0U;
  uint32_t max_regions = ~0U;
  uint32_t max_windows = ~0U;
  uint64_t max_region_length = uint64_t{1} << 46;
  std::span<const Fact> facts;
};

class Device : public progress::Worker {
 public:
  /// Comes after all queue pairs, listeners, requests and regions are gone and the progress thread
  /// has ended.
  virtual ~Device() = default;

  virtual Capabilities capabilities() const noexcept = 0;

  /// Port 0 asks for any free one. Fails with EADDRINUSE if the port is taken.
  virtual std::unique_ptr<Listener> listen(uint16_t port, Acceptor& acceptor) = 0;

  /// Attaches a link, which becomes established or ends, within the call or later.
  /// False, with nothing attached, leaves the peer to the adapter's next device.
  /// Timeouts and retries are the caller's business.
  virtual bool connect(tavor::QueuePair& queue_pair, const base::Address& remote,
                       Bytes private_data) = 0;

  /// Asked of an adapter's last device, if that has an MTU. Attaches what it returns.
  virtual std::unique_ptr<datagram::Endpoint> make_datagram_endpoint(tavor::QueuePair&);

  /// For a device with keys of its own: may set the region's remote key and device state.
  virtual void add_region(memory::Region&) {}
  /// The window with this local key is not to open, because its bind has been flushed.
  virtual void bind_failed(memory::Key) noexcept {}
  /// A peer has invalidated that window. Returns once nothing can touch memory by it.
  virtual void invalidated(memory::Key) noexcept {}
  /// The key is dead. Returns once nothing can touch the region's memory by it.
  virtual void revoke(memory::Region&) noexcept {}
};

}  // namespace provider
