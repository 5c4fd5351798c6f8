// Random posts, polls, resets, frees and resizes, beside a model made of plain containers.
#include <deque>
#include <optional>

#include "test/support/catch.hpp"
#include "test/support/dice.hpp"
#include "test/support/timing.hpp"
#include "test/tavor/rig.hpp"

namespace tavor::rig {
namespace {

using test::expect;

constexpr uint32_t kDeepest = 9;

struct Request {
  enum class Stage { kPosted, kIssued, kFinished };
  uint64_t cookie;
  bool suppressed;
  Stage stage = Stage::kPosted;
};

/// One life of a queue. A completion keeps it, and gives places back to it when it is polled.
struct Life {
  explicit Life(uint32_t size) : capacity(size) {}
  uint32_t capacity;
  std::deque<Request> requests;  ///< All that take a place.
  std::deque<uint64_t> receives;
  uint32_t filling = 0;
  uint32_t unpolled = 0;

  size_t receives_outstanding() const { return receives.size() + filling + unpolled; }
  Request* oldest(Request::Stage stage) {
    const auto found = std::find_if(requests.begin(), requests.end(),
                                    [&](const Request& request) { return request.stage == stage; });
    return found == requests.end() ? nullptr : &*found;
  }
};

struct Queued {
  Completion completion;
  std::shared_ptr<Life> life;
};

struct Station {
  FakeLink link;
  std::unique_ptr<Endpoint> ep;
  // The model of it:
  std::shared_ptr<Life> sends;
  std::shared_ptr<Life> receives;
  std::optional<uint64_t> filling;
  unsigned request_cq;
  unsigned receive_cq;
};

class Trial {
 public:
  explicit Trial(uint64_t seed) : dice_(seed) {
    for (Station& station : stations_) create(station);
  }

  void step() {
    Station& station = dice_.pick(stations_);
    const unsigned choice = dice_.below(100);
    if (choice < 18) return post_request(station);
    if (choice < 32) return issue(station);
    if (choice < 46) return retire(station);
    if (choice < 62) return post(station);
    if (choice < 70) return claim(station);
    if (choice < 78) return fill(station);
    if (choice < 93) return poll(dice_.below(2), dice_.between(1, 3));
    if (choice < 96) return resize_srq();
    if (choice < 99) return reset(station);
    free(station);
    create(station);
  }

  void compare() {
    for (Station& station : stations_) {
      const ReceiveQueue& queue = station.ep->receives();
      expect(queue.available() == station.receives->receives.size(), "the available count agrees");
      expect(queue.outstanding() == station.receives->receives_outstanding(),
             "the outstanding count agrees");
    }
    for (const unsigned cq : {0, 1}) expect(cqs_[cq].size() == queued_[cq].size(), "sizes agree");
  }

  void finish() {
    for (Station& station : stations_) free(station);
    for (const unsigned cq : {0, 1}) poll(cq, queued_[cq].size());
    expect(adapter_.lists_to_reap() == 0, "every list is reaped");
  }

 private:
  using Stage = Request::Stage;

  QueuePair::Shape random_shape() {
    return {dice_.between(1, kDeepest), 1, dice_.between(1, kDeepest), 1};
  }

  void create(Station& station) {
    const QueuePair::Shape shape = random_shape();
    const bool shares = dice_.one_in(2);
    station.request_cq = dice_.below(2);
    station.receive_cq = dice_.below(2);
    station.ep =
        std::make_unique<Endpoint>(adapter_, cqs_[station.request_cq], cqs_[station.receive_cq],
                                   shape, shares ? &srq_ : nullptr);
    station.sends = std::make_shared<Life>(shape.requests);
    station.receives = shares ? shared_ : std::make_shared<Life>(shape.receives);
    station.link.join(*station.ep);
  }

  void report(unsigned cq, Completion completion, const std::shared_ptr<Life>& life) {
    ++life->unpolled;
    queued_[cq].push_back({completion, life});
  }

  void post_request(Station& station) {
    std::deque<Request>& requests = station.sends->requests;
    if (requests.size() == station.sends->capacity && station.sends->unpolled == 0) {
      std::erase_if(requests, [](const Request& old) { return old.stage == Stage::kFinished; });
    }
    const Request request{++cookies_, dice_.one_in(2)};
    const bool fits = requests.size() < station.sends->capacity;
    const uint8_t flags = request.suppressed ? Entry::kSuppressed : 0;
    expect(station.ep->post({request.cookie, Opcode::kSend, flags}) == fits, "the room agrees");
    if (fits) requests.push_back(request);
  }

  static void issue(Station& station) {
    Request* request = station.sends->oldest(Stage::kPosted);
    expect(station.link.issue() == (request != nullptr), "what is posted can be issued");
    if (request) request->stage = Stage::kIssued;
  }

  void retire(Station& station) {
    Request* request = station.sends->oldest(Stage::kIssued);
    expect(station.link.retire() == (request != nullptr), "what is issued can be retired");
    if (!request) return;
    request->stage = Stage::kFinished;
    if (!request->suppressed) report(station.request_cq, {request->cookie}, station.sends);
  }

  void post(Station& station) {
    const bool fits = station.receives->receives_outstanding() < station.receives->capacity;
    expect(post_receive(station.ep->receives(), ++cookies_) == fits, "the room agrees");
    if (fits) station.receives->receives.push_back(cookies_);
  }

  static void claim(Station& station) {
    std::deque<uint64_t>& waiting = station.receives->receives;
    if (!station.filling && !waiting.empty()) {
      station.filling = waiting.front();
      waiting.pop_front();
      ++station.receives->filling;
    }
    const Entry* entry = station.ep->claim_receive();
    expect(entry ? station.filling == entry->cookie.value : !station.filling,
           "a message takes the oldest receive");
  }

  void end_filling(Station& station, Status status) {
    if (!station.filling) return;
    --station.receives->filling;
    report(station.receive_cq, {*station.filling, status}, station.receives);
    station.filling.reset();
  }

  void fill(Station& station) {
    claim(station);
    if (station.filling) station.ep->received(0, false);
    end_filling(station, Status::kSuccess);
  }

  void poll(unsigned cq, size_t most) {
    Completions expected;
    for (; expected.size() < most && !queued_[cq].empty(); queued_[cq].pop_front()) {
      const Completion completion = queued_[cq].front().completion;
      Life& life = *queued_[cq].front().life;
      --life.unpolled;
      std::erase_if(life.requests, [&](const Request& r) { return r.cookie <= completion.cookie; });
      expected.push_back(completion);
    }
    expect(cqs_[cq].poll(most) == expected, "the completions agree");
  }

  void resize_srq() {
    shared_->capacity =
        std::max<size_t>(dice_.between(1, kDeepest), shared_->receives_outstanding());
    srq_.resize(shared_->capacity, 1);
  }

  void reset(Station& station) {
    station.ep->disconnect();
    for (const Request& request : station.sends->requests) {
      if (request.stage == Stage::kFinished) continue;
      report(station.request_cq, {request.cookie, Status::kFlushed}, station.sends);
    }
    end_filling(station, Status::kFlushed);
    const bool shares = station.receives == shared_;
    for (const uint64_t cookie : shares ? std::deque<uint64_t>() : station.receives->receives) {
      report(station.receive_cq, {cookie, Status::kFlushed}, station.receives);
    }

    station.ep->reset();
    QueuePair::Shape shape{station.sends->capacity, 1, station.receives->capacity, 1};
    if (dice_.one_in(2)) station.ep->reshape(shape = random_shape());
    station.sends = std::make_shared<Life>(shape.requests);
    if (!shares) station.receives = std::make_shared<Life>(shape.receives);
    station.link.join(*station.ep);
  }

  void free(Station& station) {
    station.ep.reset();
    if (station.receives == shared_) end_filling(station, Status::kFlushed);
    station.filling.reset();
  }

  test::Dice dice_;
  uint64_t cookies_ = 0;
  Adapter adapter_;
  Cq cqs_[2]{Cq(adapter_), Cq(adapter_)};
  std::deque<Queued> queued_[2];
  Srq srq_{adapter_, kDeepest, 1};
  std::shared_ptr<Life> shared_ = std::make_shared<Life>(kDeepest);
  std::array<Station, 4> stations_;
};

TEST_CASE("the queues behave as a plain model of them does") {
  const uint64_t seed = GENERATE(range(uint64_t{0}, uint64_t{test::scaled(100)}));
  CAPTURE(seed);
  Trial trial(seed);
  for (int step = 0; step < 4000; ++step) {
    trial.step();
    trial.compare();
  }
  CHECK_NOTHROW(trial.finish());
}

}  // namespace
}  // namespace tavor::rig
