// The client for libfabric: `shm` with a connectionless endpoint, `tcp` with connected ones.
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include "bench/clients/owned.hpp"
#include "bench/driver/client.hpp"

namespace bench {
namespace {

void check(ssize_t result, const char* call) {
  if (result < 0) [[unlikely]]
    fail(std::string(call) + ": " + fi_strerror(-result));
}

struct CloseFid {
  template <class Object>
  void operator()(Object* object) const {
    fi_close(&object->fid);
  }
};

template <class Object>
using Fid = std::unique_ptr<Object, CloseFid>;
using Info = Owned<fi_info*, fi_freeinfo>;

std::string name_of(fid& object) {
  std::string name(256, '\0');
  size_t length = name.size();
  check(fi_getname(&object, name.data(), &length), "fi_getname");
  return name;
}

Info find_provider(const Setup& setup) {
  setenv("FI_PROVIDER", setup.transport.c_str(), 1);
  setenv("FI_TCP_IFACE", "lo", 1);
  const Info hints(fi_allocinfo());
  hints->caps = FI_MSG | FI_RMA;
  if (setup.extended && !setup.tcp()) hints->caps |= FI_ATOMIC;  // Its tcp provider has none.
  hints->ep_attr->type = setup.tcp() ? FI_EP_MSG : FI_EP_RDM;
  if (setup.tcp() && setup.srq) hints->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->tx_attr->size = hints->rx_attr->size = setup.depth;
  Info info;
  check(fi_getinfo(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                   setup.tcp() ? "127.0.0.1" : nullptr, nullptr, setup.tcp() ? FI_SOURCE : 0,
                   hints.get(), Into(info)),
        "fi_getinfo");
  return info;
}

class Libfabric : public Tally {
 public:
  class Region {
   public:
    Region(Libfabric& stack, Bytes bytes) : bytes_(bytes) {
      check(fi_mr_reg(stack.domain_.get(), bytes.data(), bytes.size(),
                      FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
                      ++stack.keys_, 0, Into(handle_), nullptr),
            "fi_mr_reg");
    }
    Region(Libfabric&, size_t) { fail("libfabric allocates no memory that its peer can map"); }

    Bytes bytes() const { return bytes_; }
    uint64_t key() const { return fi_mr_key(handle_.get()); }

   private:
    Bytes bytes_;
    Fid<fid_mr> handle_;
  };

  Libfabric(Team& team, const Setup& setup)
      : team_(team),
        setup_(setup),
        info_(find_provider(setup)),
        inject_size_(info_->tx_attr->inject_size) {
    check(fi_fabric(info_->fabric_attr, Into(fabric_), nullptr), "fi_fabric");
    check(fi_domain(fabric_.get(), info_.get(), Into(domain_), nullptr), "fi_domain");
    fi_cq_attr queue{.size = 4 * kMaxDepth,
                     .format = FI_CQ_FORMAT_MSG,
                     .wait_obj = setup.waits ? FI_WAIT_UNSPEC : FI_WAIT_NONE};
    check(fi_cq_open(domain_.get(), &queue, Into(completions_), nullptr), "fi_cq_open");
    setup.tcp() ? listen(setup.srq) : open_connectionless();
  }

  /// A branch has a domain to itself, so it takes no lock.
  Libfabric(Libfabric& trunk, Sharing) : Libfabric(trunk.team_, trunk.setup_) {}

  static std::string version() {
    return std::to_string(FI_MAJOR(fi_version())) + "." + std::to_string(FI_MINOR(fi_version()));
  }

  /// Higher ranks call lower ones.
  void connect(size_t count) {
    if (names_.empty()) names_ = team_.gather_bytes(name_);
    if (listener_) {
      establish(std::span(names_).first(team_.rank()), count, count * (team_.size() - 1));
      return team_.meet([this] { poll(); });
    }
    require(links_.empty() || count == 0, "the shm provider has no connections to multiply");
    if (!links_.empty()) return;
    for (size_t peer = 0; peer < team_.size(); ++peer) {
      if (peer != team_.rank()) insert_address(names_[peer]);
    }
    team_.meet();
  }

  void connect_to_self() {
    if (listener_) return establish({&name_, 1}, 1, 2);
    insert_address(name_);
    links_.push_back(links_.back());
  }

  void expose(const Region& region) {
    const bool by_address = info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    const auto base = by_address ? reinterpret_cast<uintptr_t>(region.bytes().data()) : 0;
    remote_ = team_.gather(fi_rma_iov{.addr = base, .key = region.key()})[1 - team_.rank()];
  }

  void receive(size_t link, const Region&, Bytes bytes) {
    fid_ep* queue = shared_receives_ ? shared_receives_.get() : links_[link].endpoint;
    insist("fi_recv", [&] {
      return fi_recv(queue, bytes.data(), bytes.size(), nullptr, FI_ADDR_UNSPEC, nullptr);
    });
  }

  void send(size_t link, const Region&, Bytes bytes, Report) {
    const Link to = links_[link];
    if (bytes.size() <= inject_size_) {
      insist("fi_inject",
             [&] { return fi_inject(to.endpoint, bytes.data(), bytes.size(), to.address); });
      ++finished;
      return;
    }
    insist("fi_send", [&] {
      return fi_send(to.endpoint, bytes.data(), bytes.size(), nullptr, to.address, this);
    });
  }

  void write(const Region&, Bytes bytes, size_t offset, Report report) {
    const Link to = links_[0];
    const fi_rma_iov target{remote_.addr + offset, bytes.size(), remote_.key};
    if (bytes.size() <= inject_size_ && report != Report::kPlaced) {
      insist("fi_inject_write", [&] {
        return fi_inject_write(to.endpoint, bytes.data(), bytes.size(), to.address, target.addr,
                               target.key);
      });
      ++finished;
      return;
    }
    const iovec source{bytes.data(), bytes.size()};
    const fi_msg_rma message{.msg_iov = &source,
                             .iov_count = 1,
                             .addr = to.address,
                             .rma_iov = &target,
                             .rma_iov_count = 1,
                             .context = this};
    const uint64_t flags = FI_COMPLETION | (report == Report::kPlaced ? FI_DELIVERY_COMPLETE : 0);
    insist("fi_writemsg", [&] { return fi_writemsg(to.endpoint, &message, flags); });
  }

  void read(const Region&, Bytes bytes, size_t offset, Report) {
    insist("fi_read", [&] {
      return fi_read(links_[0].endpoint, bytes.data(), bytes.size(), nullptr, links_[0].address,
                     remote_.addr + offset, remote_.key, this);
    });
  }

  void add(const Region&, Bytes bytes, size_t offset, Report) {
    static constexpr uint64_t kOne = 1;
    insist("fi_fetch_atomic", [&] {
      return fi_fetch_atomic(links_[0].endpoint, &kOne, 1, nullptr, bytes.data(), nullptr,
                             links_[0].address, remote_.addr + offset, remote_.key, FI_UINT64,
                             FI_SUM, this);
    });
  }

  void write_immediate(const Region&, Bytes bytes, size_t offset, Report) {
    insist("fi_inject_writedata", [&] {
      return fi_inject_writedata(links_[0].endpoint, bytes.data(), bytes.size(), 1,
                                 links_[0].address, remote_.addr + offset, remote_.key);
    });
    ++finished;
  }

  void expect_immediate(const Region&) {}

  bool poll() { return count(fi_cq_read(completions_.get(), entries_, std::size(entries_))); }
  void wait() {
    count(fi_cq_sread(completions_.get(), entries_, std::size(entries_), nullptr, -1));
  }

 private:
  struct Link {
    fid_ep* endpoint;
    fi_addr_t address;
  };

  void listen(bool share_receives) {
    fi_eq_attr events{.wait_obj = FI_WAIT_UNSPEC};
    check(fi_eq_open(fabric_.get(), &events, Into(events_), nullptr), "fi_eq_open");
    if (share_receives) {
      check(fi_srx_context(domain_.get(), info_->rx_attr, Into(shared_receives_), nullptr),
            "fi_srx_context");
    }
    check(fi_passive_ep(fabric_.get(), info_.get(), Into(listener_), nullptr), "fi_passive_ep");
    check(fi_pep_bind(listener_.get(), &events_->fid, 0), "fi_pep_bind");
    check(fi_listen(listener_.get()), "fi_listen");
    name_ = name_of(listener_->fid);
  }

  void open_connectionless() {
    fi_av_attr table{.type = FI_AV_TABLE};
    check(fi_av_open(domain_.get(), &table, Into(addresses_), nullptr), "fi_av_open");
    name_ = name_of(open_endpoint(*info_)->fid);
  }

  void insert_address(const std::string& name) {
    Link& link = links_.emplace_back(Link{endpoints_[0].get()});
    require(fi_av_insert(addresses_.get(), name.data(), 1, &link.address, 0, nullptr) == 1,
            "fi_av_insert failed");
  }

  /// Calls each name `count` times, one call at a time, and accepts, until `total` links are up.
  void establish(std::span<const std::string> names, size_t count, size_t total) {
    size_t called = 0;
    const void* calling = nullptr;
    for (size_t connected = 0; connected < total;) {
      if (!calling && called < count * names.size()) {
        fid_ep* endpoint = open_endpoint(*info_);
        check(fi_connect(endpoint, names[called++ / count].data(), nullptr, 0), "fi_connect");
        calling = &endpoint->fid;
      }
      uint32_t kind = 0;
      fi_eq_cm_entry entry{};
      check(fi_eq_sread(events_.get(), &kind, &entry, sizeof entry, -1, 0), "fi_eq_sread");
      if (kind == FI_CONNREQ) {
        const Info request(entry.info);
        check(fi_accept(open_endpoint(*request), nullptr, 0), "fi_accept");
        continue;
      }
      require(kind == FI_CONNECTED, "a connection was lost");
      ++connected;
      if (entry.fid == calling) calling = nullptr;
    }
  }

  fid_ep* open_endpoint(fi_info& info) {
    check(fi_endpoint(domain_.get(), &info, Into(endpoints_.emplace_back()), nullptr),
          "fi_endpoint");
    fid_ep* endpoint = endpoints_.back().get();
    check(fi_ep_bind(endpoint, events_ ? &events_->fid : &addresses_->fid, 0), "fi_ep_bind");
    if (shared_receives_) check(fi_ep_bind(endpoint, &shared_receives_->fid, 0), "fi_ep_bind");
    check(fi_ep_bind(endpoint, &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    check(fi_enable(endpoint), "fi_enable");
    if (events_) links_.push_back({endpoint, FI_ADDR_UNSPEC});
    return endpoint;
  }

  template <class Post>
  void insist(const char* call, Post post) {
    ssize_t result = 0;
    while ((result = post()) == -FI_EAGAIN) {
      if (!poll()) team_.make_way();
    }
    check(result, call);
  }

  bool count(ssize_t found) {
    if (found == -FI_EAGAIN) return false;
    if (found == -FI_EAVAIL) {
      fi_cq_err_entry failure{};
      fi_cq_readerr(completions_.get(), &failure, 0);
      check(-failure.err, "a transfer");
    }
    check(found, "fi_cq_read");
    for (const fi_cq_msg_entry& entry : std::span(entries_, found)) {
      entry.flags&(FI_RECV | FI_REMOTE_CQ_DATA) ? count_receive(entry.len) : void(++finished);
    }
    return true;
  }

  Team& team_;
  const Setup& setup_;
  const Info info_;
  const size_t inject_size_;
  Fid<fid_fabric> fabric_;
  Fid<fid_eq> events_;
  Fid<fid_domain> domain_;
  Fid<fid_cq> completions_;
  Fid<fid_av> addresses_;
  Fid<fid_ep> shared_receives_;
  Fid<fid_pep> listener_;
  std::vector<Fid<fid_ep>> endpoints_;
  std::string name_;
  std::vector<std::string> names_;
  std::vector<Link> links_;
  fi_rma_iov remote_{};
  uint64_t keys_ = 0;
  fi_cq_msg_entry entries_[32];
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_client<bench::Libfabric>(argc, argv); }
