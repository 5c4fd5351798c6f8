// The client for UCX, on its UCP interface. The caller tunes it through UCX's own variables.
#include <ucp/api/ucp.h>

#include "bench/clients/owned.hpp"
#include "bench/driver/client.hpp"

namespace bench {
namespace {

void check(ucs_status_t status, const char* call) {
  if (status != UCS_OK) [[unlikely]]
    fail(std::string(call) + ": " + ucs_status_string(status));
}

class Ucx : public Tally {
 public:
  class Region {
   public:
    Region(Ucx& ucx, Bytes bytes) : Region(ucx, bytes.data(), bytes.size(), 0) {}
    Region(Ucx& ucx, size_t size) : Region(ucx, nullptr, size, UCP_MEM_MAP_ALLOCATE) {}
    Region(const Region&) = delete;
    ~Region() { ucp_mem_unmap(context_, handle_); }

    Bytes bytes() const { return bytes_; }
    ucp_mem_h handle() const { return handle_; }

   private:
    Region(Ucx& ucx, void* address, size_t size, unsigned flags) : context_(ucx.context_.get()) {
      const ucp_mem_map_params_t params{.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                      UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                      UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                        .address = address,
                                        .length = size,
                                        .flags = flags};
      check(ucp_mem_map(context_, &params, &handle_), "ucp_mem_map");
      ucp_mem_attr_t mapped{.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
      check(ucp_mem_query(handle_, &mapped), "ucp_mem_query");
      bytes_ = {static_cast<std::byte*>(address ? address : mapped.address), size};
    }

    ucp_context_h context_;
    ucp_mem_h handle_ = nullptr;
    Bytes bytes_;
  };

  Ucx(Team& team, const Setup& setup)
      : team_(team),
        setup_(setup),
        active_messages_(setup.api == "am"),
        tries_(setup.tcp() ? 0 : 64) {
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("UCX_TLS", setup.tcp() ? "tcp" : "sm", setup.tcp());
    ucp_params_t params{.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_RMA};
    params.features |= active_messages_ ? UCP_FEATURE_AM : UCP_FEATURE_TAG;
    if (setup.extended) params.features |= UCP_FEATURE_AMO64;
    if (setup.waits) params.features |= UCP_FEATURE_WAKEUP;
    check(ucp_init(&params, nullptr, Into(context_)), "ucp_init");
    const ucp_worker_params_t single{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                     .thread_mode = UCS_THREAD_MODE_SINGLE};
    check(ucp_worker_create(context_.get(), &single, Into(worker_)), "ucp_worker_create");
    if (active_messages_) handle_active_messages();

    ucp_address_t* address = nullptr;
    size_t length = 0;
    check(ucp_worker_get_address(worker_.get(), &address, &length), "ucp_worker_get_address");
    address_.assign(reinterpret_cast<char*>(address), length);
    ucp_worker_release_address(worker_.get(), address);
  }

  /// A branch has a context and a worker to itself, so it takes no lock.
  Ucx(Ucx& trunk, Sharing) : Ucx(trunk.team_, trunk.setup_) {}

  static std::string version() { return ucp_get_version_string(); }

  void connect(size_t count) {
    if (addresses_.empty()) addresses_ = team_.gather_bytes(address_);
    for (size_t made = 0; made < count; ++made) {
      for (size_t peer = 0; peer < team_.size(); ++peer) {
        if (peer != team_.rank()) link_to(addresses_[peer]);
      }
    }
    team_.meet([this] { poll(); });
  }

  /// Receives belong to the worker, so one endpoint serves as both links.
  void connect_to_self() { link_to(address_); }

  void expose(const Region& region) {
    void* key = nullptr;
    size_t length = 0;
    check(ucp_rkey_pack(context_.get(), region.handle(), &key, &length), "ucp_rkey_pack");
    const size_t peer = 1 - team_.rank();
    const auto keys = team_.gather_bytes({static_cast<char*>(key), length});
    ucp_rkey_buffer_release(key);
    remote_base_ = team_.gather(reinterpret_cast<uintptr_t>(region.bytes().data()))[peer];
    remote_key_.reset();
    check(ucp_ep_rkey_unpack(links_[0], keys[peer].data(), Into(remote_key_)), "rkey_unpack");
  }

  void receive(size_t, const Region& region, Bytes bytes) {
    if (active_messages_) return posted_.push(bytes);
    ucp_request_param_t param = request(region, bytes);
    param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param.cb.recv = on_received;
    void* started = ucp_tag_recv_nbx(worker_.get(), bytes.data(), bytes.size(), 0, 0, &param);
    if (UCS_PTR_IS_ERR(started)) check(UCS_PTR_STATUS(started), "ucp_tag_recv_nbx");
  }

  void send(size_t link, const Region& region, Bytes bytes, Report) {
    const auto start = [&](const ucp_request_param_t& param) {
      return active_messages_
                 ? ucp_am_send_nbx(links_[link], 0, nullptr, 0, bytes.data(), bytes.size(), &param)
                 : ucp_tag_send_nbx(links_[link], bytes.data(), bytes.size(), 0, &param);
    };
    if (bytes.size() <= kShort) {
      // When a ring is full, trying again is much cheaper than UCX's queue of pending sends.
      static constexpr ucp_request_param_t kNow{.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
      for (int tries = 0; tries < tries_; ++tries) {
        if (start(kNow) == nullptr) return count_start(nullptr, "send");
        if (!poll()) relax();
      }
    }
    ucp_request_param_t param = request(region, bytes);
    if (active_messages_) {
      param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
      param.flags = UCP_AM_SEND_FLAG_EAGER;
    }
    count_start(start(param), "send");
  }

  void write(const Region& region, Bytes bytes, size_t offset, Report report) {
    const ucp_request_param_t param = request(region, bytes);
    count_start(ucp_put_nbx(links_[0], bytes.data(), bytes.size(), remote_base_ + offset,
                            remote_key_.get(), &param),
                "ucp_put_nbx");
    if (report == Report::kPlaced) flush(links_[0]);
  }

  void read(const Region& region, Bytes bytes, size_t offset, Report) {
    const ucp_request_param_t param = request(region, bytes);
    count_start(ucp_get_nbx(links_[0], bytes.data(), bytes.size(), remote_base_ + offset,
                            remote_key_.get(), &param),
                "ucp_get_nbx");
  }

  void add(const Region& region, Bytes bytes, size_t offset, Report) {
    static constexpr uint64_t kOne = 1;
    ucp_request_param_t param = request(region, bytes);
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    param.datatype = ucp_dt_make_contig(sizeof kOne);
    param.reply_buffer = bytes.data();
    count_start(ucp_atomic_op_nbx(links_[0], UCP_ATOMIC_OP_ADD, &kOne, 1, remote_base_ + offset,
                                  remote_key_.get(), &param),
                "ucp_atomic_op_nbx");
  }

  // UCX has no immediate data. An empty message behind a fence does the same.
  void write_immediate(const Region& region, Bytes bytes, size_t offset, Report report) {
    const ucp_request_param_t plain{};
    void* started = ucp_put_nbx(links_[0], bytes.data(), bytes.size(), remote_base_ + offset,
                                remote_key_.get(), &plain);
    UCS_PTR_IS_PTR(started) ? ucp_request_free(started)
                            : check(UCS_PTR_STATUS(started), "ucp_put_nbx");
    check(ucp_worker_fence(worker_.get()), "ucp_worker_fence");
    send(0, region, bytes.first(0), report);
  }

  void expect_immediate(const Region& region) { receive(0, region, region.bytes().first(0)); }

  bool poll() {
    const bool found = ucp_worker_progress(worker_.get()) != 0;
    check(failure_, "a transfer");
    return found;
  }

  void wait() {
    if (!poll()) check(ucp_worker_wait(worker_.get()), "ucp_worker_wait");
  }

 private:
  static constexpr size_t kShort = 64;

  void link_to(const std::string& address) {
    const ucp_ep_params_t params{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                 .address = reinterpret_cast<const ucp_address_t*>(address.data())};
    check(ucp_ep_create(worker_.get(), &params, &links_.emplace_back()), "ucp_ep_create");
    flush(links_.back());
  }

  void handle_active_messages() {
    const ucp_am_handler_param_t handler{.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                       UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                       UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                         .id = 0,
                                         .cb = on_active_message,
                                         .arg = this};
    check(ucp_worker_set_am_recv_handler(worker_.get(), &handler), "set_am_recv_handler");
  }

  ucp_request_param_t request(const Region& region, Bytes bytes) {
    ucp_request_param_t param;  // UCX reads only what the mask names.
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    if (bytes.size() > kShort) param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
    param.cb.send = on_finished;
    param.user_data = this;
    param.memh = region.handle();
    return param;
  }

  void count_start(void* started, const char* call) {
    if (UCS_PTR_IS_ERR(started)) check(UCS_PTR_STATUS(started), call);
    if (started == nullptr) ++finished;
  }

  void flush(ucp_ep_h link) {
    const ucp_request_param_t param{};
    void* started = ucp_ep_flush_nbx(link, &param);
    if (!UCS_PTR_IS_PTR(started)) return check(UCS_PTR_STATUS(started), "ucp_ep_flush_nbx");
    while (ucp_request_check_status(started) == UCS_INPROGRESS) {
      if (!poll()) team_.make_way();
    }
    check(ucp_request_check_status(started), "ucp_ep_flush_nbx");
    ucp_request_free(started);
  }

  static Ucx& end_request(void* request, ucs_status_t status, void* self) {
    Ucx& ucx = *static_cast<Ucx*>(self);
    if (status != UCS_OK) ucx.failure_ = status;
    ucp_request_free(request);
    return ucx;
  }

  static void on_finished(void* request, ucs_status_t status, void* self) {
    ++end_request(request, status, self).finished;
  }

  static void on_received(void* request, ucs_status_t status, const ucp_tag_recv_info_t* info,
                          void* self) {
    const size_t length = info->length;
    end_request(request, status, self).count_receive(length);
  }

  static ucs_status_t on_active_message(void* self, const void*, size_t, void* data, size_t length,
                                        const ucp_am_recv_param_t*) {
    Ucx& ucx = *static_cast<Ucx*>(self);
    if (ucx.posted_.empty() || length > ucx.posted_.front().size()) {
      ucx.failure_ = UCS_ERR_BUFFER_TOO_SMALL;
      return UCS_OK;
    }
    std::memcpy(ucx.posted_.front().data(), data, length);
    ucx.posted_.pop();
    ucx.count_receive(length);
    return UCS_OK;
  }

  Team& team_;
  const Setup& setup_;
  const bool active_messages_;
  const int tries_;
  ucs_status_t failure_ = UCS_OK;  // Callbacks cannot throw.
  Owned<ucp_context_h, ucp_cleanup> context_;
  Owned<ucp_worker_h, ucp_worker_destroy> worker_;
  std::string address_;
  std::vector<std::string> addresses_;
  std::vector<ucp_ep_h> links_;  // The worker closes them.
  Owned<ucp_rkey_h, ucp_rkey_destroy> remote_key_;
  uintptr_t remote_base_ = 0;
  PostedReceives posted_;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_client<bench::Ucx>(argc, argv); }
