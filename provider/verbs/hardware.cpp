#include "provider/verbs/hardware.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <cstring>

#include "base/log.hpp"
#include "provider/preface.hpp"

namespace verbs {
namespace {

// What a connect can carry: on InfiniBand and RoCE behind rdma_cm's header, and on iWARP.
constexpr uint32_t kIbPrivateData = 56;
constexpr uint32_t kIwarpPrivateData = 248;

// Before Linux 5.12 a fork can take pinned pages away from the parent. rdma-core's cure slows every
// registration and hides those pages from the child. Its own test needs netlink, and Linux 5.13.
bool fork_takes_pinned_pages() noexcept {
  utsname system{};
  return uname(&system) != 0 || strverscmp(system.release, "5.12") < 0;
}

ibv_context* open_device(const rdma_cm_id& id) {
  if (fork_takes_pinned_pages()) ibv_fork_init();
  return ibv_open_device(id.verbs->device);
}

}  // namespace

Hardware::Hardware(const rdma_cm_id& id, const Settings& settings)
    : context_(
          std::make_shared<Context>("opening the RDMA device", [&] { return open_device(id); })),
      port_(id.port_num),
      depth_setting_(settings.device_depth) {
  ibv_port_attr port{};
  if (const int code = ibv_query_device(context(), &limits_)) base::fail("ibv_query_device", code);
  if (const int code = ibv_query_port(context(), port_, &port)) base::fail("ibv_query_port", code);
  if (port.state != IBV_PORT_ACTIVE) {
    base::log(base::Log::kError, "port %u of %s is not active: its state is %s", port_, name(),
              ibv_port_state_str(port.state));
    base::fail(name(), ENETDOWN);
  }
  driver_ = &Driver::of(limits_.vendor_id);
  if (driver_->trips_on_map_offset) {
    // This queue covers the spot.
    spacer_.reset(made(ibv_create_cq(context(), 32768, nullptr, nullptr, 0), name()));
  }
  probe_memory();
  describe(port);
  list_facts();
}

provider::Bytes Hardware::trim(provider::Bytes private_data) const noexcept {
  size_t size = private_data.size();
  if (is_iwarp() && size >= driver_->private_data_excess) size -= driver_->private_data_excess;
  // InfiniBand pads an accept's data to more than we say that we carry.
  return private_data.first(std::min<size_t>(size, capabilities_.max_private_data));
}

uint32_t Hardware::usable_depth(uint32_t limit) const noexcept {
  // One entry stays free for a probe, and one completion queue must hold a whole work queue.
  return std::min({limit - 1, max_completions() - 1, depth_setting_});
}

void Hardware::probe_memory() {
  const Pd pd(made(ibv_alloc_pd(context()), "allocating a protection domain"));
  // A process that may pin nothing learns it here, where datinfo shows it.
  const Mr pinned(made(ibv_reg_mr(pd.get(), &port_, sizeof port_, 0), "registering memory"));
  // Some drivers advertise windows and lack the call.
  has_windows_ = Mw(ibv_alloc_mw(pd.get(), IBV_MW_TYPE_1)) != nullptr;
}

void Hardware::describe(const ibv_port_attr& port) noexcept {
  provider::Capabilities& can = capabilities_;
  const auto limit = [](uint32_t& ours, uint32_t devices) { ours = std::min(ours, devices); };
  can.name = "verbs";
  can.path = stats::Path::kVerbs;
  can.registers_memory = true;
  can.max_private_data = is_iwarp() ? kIwarpPrivateData : kIbPrivateData;
  can.max_segments = std::min<uint32_t>(limits_.max_sge, kMaxSegments);
  can.max_read_segments = can.max_shared_segments = can.max_segments;
  if (limits_.max_sge_rd > 0) limit(can.max_read_segments, limits_.max_sge_rd);
  if (limits_.max_srq > 0) limit(can.max_shared_segments, limits_.max_srq_sge);
  if (limits_.max_srq == 0) can.max_shared_queue_depth = 0;
  limit(can.max_reads, std::min(limits_.max_qp_rd_atom, limits_.max_qp_init_rd_atom));
  if (port.max_msg_sz > 0) limit(can.max_length, port.max_msg_sz);
  limit(can.max_length, driver_->max_length);
  can.max_domains = limits_.max_pd;
  can.max_queue_pairs = limits_.max_qp;
  can.max_shared_queues = limits_.max_srq;
  can.max_regions = limits_.max_mr;
  can.max_windows = has_windows_ && limits_.max_mw > 0 ? limits_.max_mw : limits_.max_mr;
  can.max_region_length = std::min(can.max_region_length, limits_.max_mr_size);
  can.waits_for_receive = can.reports_remote_access = !is_iwarp();
  can.tail_lands_last = false;
  can.atomics = limits_.atomic_cap != IBV_ATOMIC_NONE;
  can.scopes_windows = has_windows_ && (limits_.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B);
  can.immediate_data = !is_iwarp();
  can.sends_invalidate = limits_.device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS;
  can.mtu = is_iwarp() || port.active_mtu < IBV_MTU_256
                ? 0
                : 128U << std::min(port.active_mtu, IBV_MTU_4096);
  can.counts_drops = false;
  can.room_for_preface = provider::Preface::kShortest;
  can.shares_across_domains = driver_->shares_across_domains;
  can.read_needs_remote_write = is_iwarp() && !driver_->reads_into_local_memory;
}

void Hardware::list_facts() {
  port_name_ = std::string(name()) + " " + std::to_string(port_);
  facts_.push_back({"rdma_port", port_name_.c_str()});
  if (limits_.max_srq == 0) facts_.push_back({"shared_receive_queues", "no"});
  if (!has_windows_) facts_.push_back({"memory_windows", "no"});
  if (!driver_->tells_solicited) facts_.push_back({"tells_solicited", "no"});
  if (is_iwarp()) facts_.push_back({"calls_off_connects", "no"});
  if (!driver_->flushes_shared_receive) facts_.push_back({"flushes_shared_receive", "no"});
  if (const auto limit = locked_memory_limit()) {
    lockable_ = std::to_string(*limit / 1024) + " KiB (ulimit -l)";
    facts_.push_back({"max_locked_memory", lockable_.c_str()});
  }
  capabilities_.facts = facts_;
}

}  // namespace verbs
