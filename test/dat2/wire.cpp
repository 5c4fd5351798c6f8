// RFC 7306 as another implementation sees it.
#include "test/dat2/extension.hpp"
#include "test/iwarp/raw_peer.hpp"

namespace test {
namespace {

using namespace iwarp;

template <class Payload>
Frame frame_of(Op op, uint32_t sequence, const Payload& payload) {
  Octets bytes(Payload::kSize);
  payload.encode(bytes.data());
  return make_frame(op, sequence, 0, bytes);
}

DAT_RETURN try_add(const Ep& ep, const Region& result) {
  DAT_LMR_TRIPLET local = result.local();
  DAT_RMR_TRIPLET remote{0x2000, 8, 0x5678};
  return dat_ib_post_fetch_and_add(ep.handle, DAT_UINT64{5}, &local, DAT_DTO_COOKIE{}, &remote, 0);
}

TEST_CASE("the new frames are the bytes that Wireshark decodes", "[IW-28]") {
  const AtomicRequest add{7, 0x5678, 0x2000, memory::Atomic::add(5)};
  const AtomicRequest swap{8, 0x5678, 0x2000, memory::Atomic::swap(0x15, 9)};
  CHECK(frame_of(Op::kAtomicRequest, 1, add).encode(true) ==
        hex("0046414a 00000000 00000001 00000001 00000000 00000000 00000007 00005678 00000000"
            "00002000 00000000 00000005 00000000 00000000 00000000 00000000 ffffffff ffffffff "
            "00387f42"));
  CHECK(frame_of(Op::kAtomicResponse, 1, AtomicResponse{7, 0x10}).encode(true) ==
        hex("001e414b 00000000 00000003 00000001 00000000 00000007 00000000 00000010 c479fea0"));
  CHECK(frame_of(Op::kAtomicRequest, 2, swap).encode(true) ==
        hex("0046414a 00000000 00000001 00000002 00000000 00000002 00000008 00005678 00000000"
            "00002000 00000000 00000009 ffffffff ffffffff 00000000 00000015 ffffffff ffffffff "
            "38bb119e"));
  CHECK(make_frame(Op::kImmediate, 1, 0, hex("77770000 00000000")).encode(true) ==
        hex("001a4148 00000000 00000000 00000001 00000000 77770000 00000000 fe03f460"));
}

TEST_CASE("a peer's masked atomics are carried out", "[IW-24]") {
  RawPair pair;
  const Region target = pair.ep.region(8, kAtomicRights);
  uint32_t sequence = 0;
  const auto run = [&](memory::Atomic atomic) {
    ++sequence;
    pair.peer.write(
        frame_of(Op::kAtomicRequest, sequence,
                 AtomicRequest{sequence + 40, target.rmr_context, target.address(), atomic}));
    const Frame answer = pair.peer.read_frame();
    REQUIRE(answer.header.op == Op::kAtomicResponse);
    CHECK(answer.header.tag == sequence);
    CHECK(AtomicResponse::decode(answer.payload.data()).id == sequence + 40);
    return AtomicResponse::decode(answer.payload.data()).old_value;
  };
  CHECK(run(memory::Atomic::add(0x00ff'00ff)) == 0);
  CHECK(run({.swaps = false, .value = 0x0001'0001, .mask = 0x80}) == 0x00ff'00ff);
  CHECK(run({true, 0xabcd, 0x00ff, 0x0100'0077, 0xffff'0000}) == 0x0100'0000);
  CHECK(run({true, 0, ~uint64_t{0}, 0, 1}) == 0x0100'00cd);
  CHECK(run(memory::Atomic::add(0)) == 0x0100'00cd);
}

TEST_CASE("a malformed frame of RFC 7306 ends its connection", "[IW-25]") {
  const int which = GENERATE(range(0, 6));
  RawPair pair;
  const Region target = pair.ep.region(16, kAtomicRights);
  const AtomicRequest add{1, target.rmr_context, target.address(), memory::Atomic::add(1)};
  AtomicRequest unaligned = add;
  ++unaligned.address;
  Frame unknown = frame_of(Op::kAtomicRequest, 1, add);
  unknown.payload[3] = std::byte{1};
  const std::pair<Frame, Fault> cases[] = {
      {frame_of(Op::kAtomicRequest, 1, unaligned), Fault::kMisaligned},
      {unknown, Fault::kOpcode},
      {frame_of(Op::kAtomicRequest, 2, add), Fault::kSequence},
      {make_frame(Op::kAtomicRequest, 1, 0, text("short")), Fault::kMalformed},
      {frame_of(Op::kAtomicResponse, 1, AtomicResponse{}), Fault::kOpcode},
      {make_frame(Op::kImmediate, 1, 0, text("four")), Fault::kMalformed},
  };
  pair.peer.write(cases[which].first);
  pair.expect_fault(cases[which].second);
  CHECK(target.blank());
}

TEST_CASE("a response that is not its atomic's is refused", "[IW-25]") {
  RawPair pair;
  const Region result = pair.ep.region(8);
  must(try_add(pair.ep, result));
  const auto asked = AtomicRequest::decode(pair.peer.read_frame().payload.data());
  REQUIRE(asked);
  pair.peer.write(frame_of(Op::kAtomicResponse, 1, AtomicResponse{asked.value().id + 1, 9}));
  pair.expect_fault(Fault::kMalformed);
  expect_extended(pair.ep.requests, DAT_IB_FETCH_AND_ADD, 0, DAT_DTO_ERR_BAD_RESPONSE);
  CHECK(result.blank());
}

TEST_CASE("a peer that may be siw is sent nothing of RFC 7306", "[IW-21]") {
  StartupFrame request = make_request(2, false);
  request.reads_in = 128;
  const Accepted pair(request);
  pair.peer.write(make_frame(Op::kWrite, 1, 0, {}));
  pair.ep.expect(DAT_CONNECTION_EVENT_ESTABLISHED);
  check_error(try_add(pair.ep, pair.ep.region(8)), DAT_MODEL_NOT_SUPPORTED);
  check_error(
      dat_ib_post_rdma_write_immed(pair.ep.handle, 0, nullptr, DAT_DTO_COOKIE{}, nullptr, 1, 0),
      DAT_MODEL_NOT_SUPPORTED);
  CHECK(pair.peer.is_quiet());
  CHECK(pair.ep.state() == DAT_EP_STATE_CONNECTED);
}

}  // namespace
}  // namespace test
