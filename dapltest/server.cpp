// The server (-T S). Each client has its own thread and control connection, so none can hold up
// another, and whatever goes wrong with one ends only its own test.

#include <cinttypes>
#include <future>
#include <list>

#include "dapltest/control.hpp"
#include "dapltest/memory_budget.hpp"
#include "dapltest/run.hpp"
#include "dapltest/sides.hpp"

namespace dapltest {
namespace {

/// Further clients are rejected, and try again.
constexpr size_t kMaxClients = 64;

/// What all clients share.
struct Service {
  explicit Service(const Options& options)
      : adapter(options.adapter),
        patience(Seconds(options.wait_seconds)),
        listener({adapter, patience}, kMaxClients),
        qualifier(listen(options.qualifier)),
        data_qualifiers(qualifier) {}

  DAT_CONN_QUAL listen(DAT_CONN_QUAL wanted) {
    if (wanted == 0) return listener.listen_anywhere();
    if (listener.try_listen(wanted)) return wanted;
    throw Failure(
        text("qualifier %" PRIu64 " is in use: choose another with -n", uint64_t{wanted}));
  }

  /// Returns no request once a client has asked us to quit.
  CrHandle next_client() {
    while (!quitting) {
      DAT_EVENT event;
      DAT_COUNT more = 0;
      const DAT_RETURN result =
          dat_evd_wait(listener.evd(), DAT_TIMEOUT_INFINITE, 1, &event, &more);
      if (result == DAT_SUCCESS) return request_of(event);
      if (!quitting && !has_type(result, DAT_INTERRUPTED_CALL)) check(result, "dat_evd_wait");
    }
    return {};
  }

  void quit() {
    quitting = true;
    check(dat_evd_set_unwaitable(listener.evd()), "dat_evd_set_unwaitable");
  }

  const Adapter adapter;
  Patience patience;
  Listener listener;
  const DAT_CONN_QUAL qualifier;
  QualifierPool data_qualifiers;
  std::atomic<bool> quitting = false;
};

/// One client's visit.
class Visit {
 public:
  Visit(Service& service, uint64_t number)
      : service_(service), number_(number), control_({service.adapter, service.patience}) {}

  void serve(CrHandle request) {
    control_.accept(std::move(request));
    const Message hello = control_.receive("the client's hello");
    extended_ = hello_is_extended(hello);
    const Message command = control_.receive("the client's command");

    Answer verdict;
    try {
      const Request test = decode_request(hello, command);
      trace(text("Dapltest: client %" PRIu64 ": ", number_) + describe(test));
      const MemoryGrant grant(test);
      verdict.remark = std::visit([&](const auto& each) { return run(each); }, test);
    } catch (const std::exception& failure) {
      report(number_, failure);
      verdict = {.failed = true, .remark = failure.what()};
    }
    // If the test never began, this is the answer: a refusal.
    if (!control_.connected()) return;
    if (extended_) control_.send("the verdict", encode_answer(verdict));
    control_.disconnect();
  }

  /// A client that leaves or talks nonsense is no failure of the server's. Wrong data is.
  static void report(uint64_t number, const std::exception& failure) noexcept {
    const std::string line = text("client %" PRIu64 ": %s", number, failure.what());
    if (dynamic_cast<const Corruption*>(&failure)) {
      note_failure(line);
    } else {
      say("Dapltest: dropped " + line);
    }
  }

 private:
  void answer(DAT_CONN_QUAL first_qualifier) {
    control_.send("the answer", encode_answer({static_cast<uint32_t>(first_qualifier), extended_}));
  }

  std::string run(const QuitTest&) {
    service_.quit();
    answer(0);
    control_.disconnect();
    return {};
  }

  std::string run(const auto& test) {
    Patience patience(service_.patience.limit());
    const auto side = make_server_side({{service_.adapter, patience}, service_.quitting}, test);
    answer(service_.data_qualifiers.listen(side->listeners()));
    if (extended_) {
      patience.watch([this] { return !control_.connected(); });
    } else {
      control_.disconnect();
    }
    std::string remark = side->run(extended_);
    say(text("Dapltest: client %" PRIu64 ": test finished", number_));
    return remark;
  }

  Service& service_;
  const uint64_t number_;
  Control control_;
  bool extended_ = false;
};

void serve_client(Service& service, uint64_t number, CrHandle request) noexcept {
  try {
    Visit(service, number).serve(std::move(request));
  } catch (const std::exception& failure) {
    Visit::report(number, failure);
  }
}

void serve_until_quit(const Options& options) {
  Service service(options);
  service.adapter.trace_limits();
  say(text("Dapltest: Listening on %s, qualifier %" PRIu64, service.adapter.address().c_str(),
           uint64_t{service.qualifier}));

  std::list<std::future<void>> visits;  // Each waits for its thread when it is destroyed.
  for (uint64_t number = 1;; ++number) {
    say("Dapltest: Service Point Ready - " + service.adapter.name());
    CrHandle request = service.next_client();
    if (!request) break;

    visits.remove_if(
        [](const auto& visit) { return visit.wait_for(Seconds(0)) == std::future_status::ready; });
    try {
      if (visits.size() == kMaxClients) throw Failure("too many clients at once");
      visits.push_back(std::async(std::launch::async, serve_client, std::ref(service), number,
                                  std::move(request)));
    } catch (const std::exception& failure) {
      Visit::report(number, failure);
    }
  }
  service.listener.stop();
}

}  // namespace

void run(const Options& options, const Serve&) {
  serve_until_quit(options);
  say("Dapltest: Exiting");
}

}  // namespace dapltest
