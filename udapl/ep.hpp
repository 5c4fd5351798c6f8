// An endpoint. Its set-up is in ep.cpp, its states in ep_connection.cpp, its posts in ep_post.hpp,
// and what it tells of itself in ep_record.cpp.
#pragma once

#include "provider/tavor/queue_pair.hpp"
#include "udapl/caller.hpp"
#include "udapl/evd.hpp"
#include "udapl/limits.hpp"
#include "udapl/srq.hpp"

namespace udapl {

constexpr memory::Access local_right(tavor::Opcode opcode) {
  return has_reply(opcode) ? memory::kLocalWrite : memory::kLocalRead;
}

class AddressBook;

class Ep final : public Object<Ep, DAT_HANDLE_TYPE_EP>,
                 private tavor::QueuePair::Owner,
                 private Caller::Owner {
 public:
  static constexpr auto kInvalid = DAT_INVALID_HANDLE_EP;

  /// All that dat_ep_modify can change. Any pointer may be null.
  struct Setup {
    /// Each looks a handle up, and is false if it will not do.
    bool set_pz(const Ia& ia, DAT_PZ_HANDLE handle) noexcept;
    bool set_receive_evd(const Ia& ia, DAT_EVD_HANDLE handle) noexcept;
    bool set_request_evd(const Ia& ia, DAT_EVD_HANDLE handle) noexcept;
    bool set_connect_evd(const Ia& ia, DAT_EVD_HANDLE handle) noexcept;
    /// Whether the attributes are valid, and suit the EVDs once `replaced` has left them.
    bool is_consistent(const Ia& ia, bool shares_receives, const Ep* replaced) const noexcept;

    DAT_EP_ATTR attributes;
    provider::Service service = provider::Service::kReliable;  // But not this.
    Pz* pz = nullptr;
    Evd* receive_evd = nullptr;
    Evd* request_evd = nullptr;
    Evd* connect_evd = nullptr;
    // May be another IA's, which OpenFabrics' limit test gives; the endpoint cannot connect then.
    DAT_EVD_HANDLE connect_evd_handle = DAT_HANDLE_NULL;
  };

  Ep(Ia& ia, provider::Transport& transport, const Setup& setup, Srq* srq);
  ~Ep() override;

  stats::Endpoint& record() const noexcept { return queue_pair_.record(); }
  Pz* pz() const noexcept { return pz_.get(); }
  uint32_t scope() const noexcept { return queue_pair_.scope(); }
  bool peer_has_extensions() const noexcept { return queue_pair_.peer_has_extensions; }
  provider::Service service() const noexcept { return service_; }
  DAT_EP_STATE state() const noexcept { return state_; }
  /// The error for a call that the present state does not allow.
  DAT_RETURN wrong_state() const noexcept;
  /// A service point or a connection request has it, and the program cannot free it.
  bool is_spoken_for() const noexcept;
  bool blocks_close() const noexcept override {
    return state_ != DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
  }

  DAT_EP_PARAM query() noexcept;
  DAT_RETURN modify(DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM& wanted);
  uint32_t receives_held() const noexcept { return queue_pair_.receives_held(); }
  bool requests_idle() noexcept { return queue_pair_.requests().idle(); }
  void set_watermarks(DAT_COUNT soft, DAT_COUNT hard) noexcept;

  // ep_connection.cpp
  DAT_RETURN connect(const Destination& destination, provider::Bytes private_data);
  Destination destination(DAT_TIMEOUT timeout) const noexcept {
    return {remote_, remote_qualifier_, timeout};
  }
  /// For service points: moves between the states before an accept.
  void set_aside(DAT_EP_STATE state) noexcept { set_state(state); }
  void note_request(const provider::ConnectRequest& request, DAT_CONN_QUAL qualifier) noexcept;
  bool can_connect() const noexcept { return pz_ && connect_evd_; }
  bool takes_a_peer() const noexcept { return state_ == DAT_EP_STATE_UNCONNECTED || address_book_; }
  void accept(provider::ConnectRequest& request, DAT_CONN_QUAL qualifier,
              provider::Bytes private_data);
  DAT_RETURN disconnect(bool graceful) noexcept;
  DAT_RETURN reset();

  // ep_datagrams.cpp
  /// Null until a datagram endpoint has begun an exchange of addresses.
  AddressBook* address_book() const noexcept { return address_book_.get(); }
  /// `address` is a live handle of that book's.
  DAT_RETURN post_datagram(Iov iov, uint64_t address, DAT_DTO_COOKIE cookie,
                           DAT_COMPLETION_FLAGS flags) noexcept;

  // ep_post.hpp
  /// Finds the queue entry for a request, which the caller fills in for post_request().
  template <bool kNeedsConnection = true>
  DAT_RETURN begin_request(DAT_COMPLETION_FLAGS flags, int flags_position,
                           tavor::Entry*& entry) noexcept;
  void post_request(tavor::Entry& entry, tavor::Cookie cookie) noexcept;
  /// `kAccess` is the right that the local segments need. `amend(entry)` may make it one of the
  /// operations that are checked as this one is.
  template <tavor::Opcode kOpcode, memory::Access kAccess = local_right(kOpcode),
            class Amend = std::identity>
  DAT_RETURN post_transfer(Iov iov, DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET* remote,
                           DAT_COMPLETION_FLAGS flags, Amend amend = {}) noexcept;
  DAT_RETURN post_receive(Iov iov, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags) noexcept;
  /// These two are for the usual post, which asks for nothing special and is not refused. False,
  /// with nothing changed, for any other; and for a send or write that the link cannot finish at
  /// once.
  template <tavor::Opcode kOpcode>
  bool post_at_once(const DAT_LMR_TRIPLET& local, DAT_DTO_COOKIE cookie,
                    const DAT_RMR_TRIPLET* remote, bool suppressed) noexcept;
  bool post_usual_receive(const DAT_LMR_TRIPLET& local, DAT_DTO_COOKIE cookie) noexcept;

  /// What its counters stood at when the program last reset them.
  std::vector<uint64_t> counter_zeros;

 private:
  /// What a post of one kind may ask for.
  struct TransferLimit {
    uint32_t segments;
    uint32_t length;
  };

  Setup setup() const noexcept;
  void apply(const Setup& setup) noexcept;

  // ep_record.cpp
  void set_state(DAT_EP_STATE state) noexcept;
  void record_end(DAT_EVENT_NUMBER event, const char* cause) noexcept;
  DAT_COUNT name_attributes() noexcept;

  void established(provider::Bytes private_data) noexcept override;
  void rejected(provider::Bytes private_data) noexcept override;
  void ended(provider::Outcome outcome) noexcept override;
  bool claimed_receive() noexcept override;
  void call_failed(DAT_EVENT_NUMBER event, const char* cause) noexcept override {
    finish(event, cause);
  }
  void finish(DAT_EVENT_NUMBER event, const char* cause) noexcept;
  void keep_private_data(provider::Bytes private_data) noexcept;
  void post_connection_event(DAT_EVENT_NUMBER event, DAT_COUNT private_data_size) noexcept;

  template <class Begin>
  void exchange_addresses(DAT_EP_STATE pending, Begin begin);
  DAT_RETURN ask_for_address(const Destination& destination, provider::Bytes private_data);
  void give_address(provider::ConnectRequest& request, provider::Bytes private_data);

  /// Fires the soft watermark if it is passed, and says whether the hard one is.
  bool test_watermarks() noexcept;
  void enforce_watermarks() noexcept;

  DAT_EP_STATE state_ = DAT_EP_STATE_UNCONNECTED;
  uint32_t domain_id_ = 0;
  std::array<TransferLimit, 3> limits_{};  // By opcode.
  bool has_posted_receive_ = false;
  bool takes_usual_receives_ = false;  // It has, and another need be neither flushed nor watched.
  const provider::Service service_;

  Use<Pz> pz_;
  Use<Srq> srq_;
  Evd::Stream receive_stream_;
  Evd::Stream request_stream_;
  Use<Evd> connect_evd_;
  Sheet::Row<stats::Endpoint> record_;
  tavor::QueuePair queue_pair_;  // After what it points to.

  DAT_EVD_HANDLE connect_evd_handle_ = DAT_HANDLE_NULL;
  DAT_EP_ATTR attributes_{};
  uint32_t soft_watermark_ = UINT32_MAX;
  uint32_t hard_watermark_ = UINT32_MAX;

  base::Address remote_;
  DAT_CONN_QUAL remote_qualifier_ = 0;
  DAT_CONN_QUAL accepted_on_ = 0;  // 0 on the active side.
  const char* end_cause_ = nullptr;
  Caller caller_{*this, queue_pair_};
  progress::Timer timer_;  // Enforces the hard watermark.
  // The request's until it is accepted or rejected, then the answer's.
  size_t private_data_size_ = 0;
  alignas(8) PrivateDataRoom private_data_;

  std::array<DAT_NAMED_ATTR, 6> named_attributes_{};  // What the latest query points to.
  std::array<char, 21> dropped_text_{};
  std::shared_ptr<AddressBook>
      address_book_;  // Shared with nobody, but DAT 1.2 cannot destroy one.
};

}  // namespace udapl
