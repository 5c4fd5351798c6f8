// Setting up against peers that are odd, slow or silent.
#include "test/iwarp/raw_peer.hpp"

namespace test {
namespace {

using namespace iwarp;

/// An endpoint whose request a raw socket has read.
struct Calling {
  explicit Calling(const std::string& adapter = "tcp", DAT_TIMEOUT timeout = DAT_TIMEOUT_INFINITE)
      : ia(adapter),
        ep(ia.ep()),
        peer(call(timeout)),
        request(peer.read_startup(Role::kInitiator)) {}

  RawSocket call(DAT_TIMEOUT timeout) const {
    must(ep.try_connect(listener.service(), "hi", timeout));
    return listener.accept();
  }
  void answer(const StartupFrame& reply) { peer.write(encode(reply, Role::kResponder)); }

  RawListener listener;
  Ia ia;
  Ep ep;
  RawSocket peer;
  StartupFrame request;
};

void expect_send_arrives(RawSocket& peer, const Ep& ep, uint32_t sequence) {
  const Region inbox = ep.region(5);
  ep.receive(inbox, 7);
  peer.write(make_frame(Op::kSend, sequence, 0, text("hello")));
  ep.receives.expect_done(7, 5);
  CHECK(contents(inbox) == text("hello"));
}

TEST_CASE("an initiator offers revision 2, and says with an empty write that it is ready",
          "[IW-6]") {
  const bool we_ask = GENERATE(false, true);
  const bool they_ask = GENERATE(false, true);
  Calling call(we_ask ? "crc" : "tcp");
  CHECK(call.request.revision == 2);
  CHECK(call.request.crc == we_ask);
  CHECK(octets(call.request.private_data) == text("hi"));
  CHECK(call.peer.is_quiet());

  StartupFrame reply = make_reply(call.request, false);
  reply.crc = they_ask;
  call.answer(reply);
  call.peer.deframer.crc = we_ask || they_ask;
  call.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  CHECK(call.peer.read_frame() == make_frame(Op::kWrite, 1, 0, {}));
  expect_send_arrives(call.peer, call.ep, 1);
}

TEST_CASE("an initiator is ready by an empty read, if the responder takes no write", "[IW-6]") {
  Calling call;
  CHECK(call.request.rtr_kinds == (kWriteRtr | kReadRtr));
  StartupFrame reply = make_reply(call.request, false);
  reply.rtr_kinds = kReadRtr;
  reply.reads_in = 1;
  call.answer(reply);
  call.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  const Frame rtr = call.peer.read_frame();
  REQUIRE(rtr.header == Header{Op::kReadRequest, true, ReadRequest::kSize, 1});
  const ReadRequest empty = ReadRequest::decode(rtr.payload.data());
  CHECK(empty.length == 0);

  // It counts against the responder's limit, and the program sees nothing of it.
  call.ep.read(call.ep.region(5), {5, 0, 0x1000, 5}, 7);
  CHECK(call.peer.is_quiet());
  call.peer.write(make_frame(Op::kReadResponse, empty.sink_key, empty.sink, {}));
  const Frame second = call.peer.read_frame();
  CHECK(second.header.tag == 2);
  const ReadRequest read = ReadRequest::decode(second.payload.data());
  call.peer.write(make_frame(Op::kReadResponse, read.sink_key, read.sink, text("hello")));
  call.ep.requests.expect_done(7, 5);
}

TEST_CASE("a peer that asks for markers finds them in every kind of frame", "[IW-10]") {
  StartupFrame request = make_request(2, GENERATE(false, true));
  request.markers = true;
  Accepted pair(request);
  CHECK_FALSE(pair.reply.markers);
  pair.peer.deframer.markers = true;
  pair.peer.write(make_frame(Op::kWrite, 1, 0, {}));
  pair.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);

  // Lengths that put a marker at every place in a frame, and one that fills the socket.
  const Region source = pair.ep.region(8 * kMiB).fill(1);
  for (size_t size = 0; size <= 1100; ++size) {
    const Region message = size < 1100 ? source.first(size) : source;
    pair.ep.send(message, size);
    Octets arrived;
    for (bool whole = false; !whole;) {
      const Frame frame = pair.peer.read_frame();
      arrived.insert(arrived.end(), frame.payload.begin(), frame.payload.end());
      whole = frame.header.last;
    }
    REQUIRE(arrived == contents(message));
    pair.ep.requests.expect_done(size);
  }
  pair.peer.write(read_frame(1, {9, 90, 3000, source.rmr_context, source.address()}));
  CHECK(pair.peer.read_frame().payload == contents(source.first(3000)));
  pair.peer.write(make_frame(Op::kSend, 9, 0, {}));
  CHECK(pair.peer.read_terminate().fault == Fault::kSequence);
}

TEST_CASE("a responder takes every kind of RTR, and shows none", "[IW-6]") {
  StartupFrame request = make_request(2, false);
  request.rtr_kinds = GENERATE(kSendRtr, kWriteRtr, kReadRtr);
  Accepted pair(request);
  REQUIRE(pair.reply.rtr_kinds == request.rtr_kinds);
  pair.ep.connection.expect_quiet();
  pair.peer.write(
      request.rtr_kinds == kReadRtr
          ? read_frame(1, {1})
          : make_frame(request.rtr_kinds == kSendRtr ? Op::kSend : Op::kWrite, 1, 0, {}));
  pair.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  if (request.rtr_kinds == kReadRtr) {
    CHECK(pair.peer.read_frame() == make_frame(Op::kReadResponse, 1, 0, {}));
  }
  expect_send_arrives(pair.peer, pair.ep, request.rtr_kinds == kSendRtr ? 2 : 1);
}

TEST_CASE("a revision 1 initiator is answered in kind, and sends first", "[IW-3][IW-5]") {
  Accepted pair(make_request(1, GENERATE(false, true)));
  CHECK(pair.reply.revision == 1);
  CHECK_FALSE(pair.reply.enhanced);
  pair.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  const Region source = pair.ep.region(9).fill(1);
  pair.ep.send(source, 1);
  check_error(pair.ep.requests.try_wait(700 * kMillisecond), DAT_TIMEOUT_EXPIRED);
  CHECK(pair.peer.is_quiet());
  expect_send_arrives(pair.peer, pair.ep, 1);
  CHECK(pair.peer.read_frame() == make_frame(Op::kSend, 1, 0, contents(source)));
}

TEST_CASE("a revision 2 initiator with no RTR may be sent to first", "[SIW-1][CL-2]") {
  Accepted pair({.enhanced = true});
  pair.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  pair.ep.send({}, 1);
  CHECK(pair.peer.read_frame() == make_frame(Op::kSend, 1, 0, {}));
}

TEST_CASE("mpa_revision=1 connects with revision 1", "[IW-3]") {
  CHECK(Calling("revision-1").request.revision == 1);
  const Pair pair({}, {}, "revision-1");
  expect_working(pair.server, pair.client);
  const Region target = pair.server.region(100);
  pair.client.write(pair.client.region(100).fill(1), target.remote(), 1);
  pair.client.requests.expect_done(1);
  expect_working(pair.client, pair.server);
  CHECK(target.holds(1));
}

TEST_CASE("a write completes when TCP has it if the peer may be siw", "[IW-17][SIW-8]") {
  const StartupFrame request{.enhanced = true, .reads_in = GENERATE(as<uint16_t>(), 0, 128)};
  Accepted pair(request);
  pair.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  expect_send_arrives(pair.peer, pair.ep, 1);
  pair.ep.write(pair.ep.region(8), {5, 0, 0x1000, 8}, 1);
  pair.ep.requests.expect_done(1, 8);
  CHECK(pair.peer.read_frame().header.op == Op::kWrite);
  CHECK(pair.peer.is_quiet());

  const auto disowns = [](const Ep& ep) {
    const DAT_EP_ATTR said = ep.query().ep_attr;
    return std::ranges::any_of(
        std::span(said.ep_transport_specific, said.ep_transport_specific_count),
        [](DAT_NAMED_ATTR one) {
          return one.name == std::string_view("reports_remote_access") &&
                 one.value == std::string_view("no");
        });
  };
  CHECK(disowns(pair.ep));
  pair.ep.disconnect();
  must(dat_ep_reset(pair.ep));
  CHECK(!disowns(pair.ep));
  CHECK(!disowns(RawPair().ep));
}

TEST_CASE("a reply that we cannot use is a rejection, but not the peer's", "[IW-2][IW-4][IW-6]") {
  Calling call;
  StartupFrame reply = make_reply(call.request, false);
  SECTION("not MPA") { call.peer.write(text("HTTP/1.1 400\r\n")); }
  SECTION("none") { shutdown(call.peer.fd(), SHUT_WR); }
  SECTION("no RTR in common") {
    reply.rtr_kinds = kSendRtr;
    call.answer(reply);
    CHECK(call.peer.read_terminate().fault == Fault::kNoMatchingRtr);
  }
  SECTION("more reads than we hold") {
    reply.reads_out = call.request.reads_in + 1;
    call.answer(reply);
    CHECK(call.peer.read_terminate().fault == Fault::kTooFewReads);
  }
  call.ep.expect(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST_CASE("a closed port and a listener that says nothing give their own events",
          "[OUT-3][OUT-5]") {
  Calling call("tcp", 500 * kMillisecond * patience());
  call.ep.expect(DAT_CONNECTION_EVENT_TIMED_OUT);
  call.peer.expect_close();

  const Ep ep = call.ia.ep();
  must(ep.try_connect(call.ia.unused_service()));
  ep.expect(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST_CASE("a bad request is dropped and never reaches the program", "[IW-2]") {
  const auto with = [](size_t at, uint8_t value) {
    Octets bytes = encode(make_request(2, false), Role::kInitiator);
    bytes[at] = std::byte(value);
    return bytes;
  };
  Ia ia("tcp");
  for (const Octets& bad : {text("GET /"), with(9, 'p'), with(17, 0), with(17, 3), with(18, 2),
                            with(19, 3), with(18, 1) + Octets(256)}) {
    RawSocket peer(ia.listener().service);
    peer.write(bad);
    peer.expect_close();
  }
  ia.listener().requests.expect_empty();
  connect(ia.ep(), ia.ep());
}

TEST_CASE("silent and half-open callers time out, and starve nobody", "[IW-2]") {
  Ia ia("hasty");
  std::vector<RawSocket> idlers;
  for (int n = 0; n < 300; ++n) {
    idlers.emplace_back(ia.listener().service);
    if (n % 2 == 1) idlers.back().write(text("MPA ID"));
  }
  const Ep active = ia.ep();
  const Ep passive = ia.ep();
  connect(active, passive);
  for (RawSocket& idler : idlers) idler.expect_close();
  expect_working(active, passive);
}

TEST_CASE("a caller that the listener dropped for being slow calls again") {
  const bool was_accepted = GENERATE(false, true);
  const RawListener listener;
  Child caller([&](const Channel& parent) {
    Ia ia("tcp");
    const Ep ep = ia.ep();
    if (!was_accepted) parent.await();
    must(ep.try_connect(listener.service()));
    parent.signal();
    ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  });
  const auto accept = [](RawSocket& peer, const std::function<void()>& before_reply) {
    const StartupFrame request = peer.read_startup(Role::kInitiator);
    before_reply();
    peer.write(encode(make_reply(request, false), Role::kResponder));
  };

  if (was_accepted) {
    RawSocket first = listener.accept();
    caller.await();
    accept(first, [&] { caller.stop(); });
    first.reset();
  } else {
    // A full queue delays the TCP handshake, so the caller is stopped before it can send.
    listener.set_backlog(0);
    const RawSocket filler(listener.service());
    caller.signal();
    caller.await();
    caller.stop();
    listener.accept();
    listener.accept();
  }
  caller.resume();
  RawSocket second = listener.accept();
  accept(second, [] {});
  caller.join();
}

TEST_CASE("an accepted caller that never gets ready fails the accept", "[OUT-6]") {
  Accepted pair(make_request(2, false), "hasty");
  pair.ep.expect(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
  pair.peer.expect_close();
}

}  // namespace
}  // namespace test
