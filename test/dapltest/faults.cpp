// Linked around dapltest's sends, to make a peer that misbehaves in a chosen way.
//
// $FAULTS holds words of the form N:ACTION[:A[:B]], which act on the process's send number N:
//   poke:OFFSET:VALUE   stores a 32-bit value in the message
//   cut:LENGTH          shortens it
//   swap                exchanges its first two segments
//   dump                prints it in hexadecimal
//   hang, exit          stop there, without sending

#include <dat/udat.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

void inflict(std::string_view action, unsigned a, uint32_t b,
             std::vector<DAT_LMR_TRIPLET>& segments) {
  if (action == "exit") _exit(0);
  if (action == "hang") {
    std::puts("hanging");
    std::fflush(stdout);
    for (;;) pause();
  }
  auto* bytes = reinterpret_cast<unsigned char*>(segments.at(0).virtual_address);
  if (action == "poke") {
    std::memcpy(bytes + a, &b, sizeof b);
  } else if (action == "cut") {
    segments[0].segment_length = a;
  } else if (action == "swap") {
    std::swap(segments[0], segments.at(1));
  } else if (action == "dump") {
    std::printf("sent ");
    for (size_t at = 0; at < segments[0].segment_length; ++at) std::printf("%02x", bytes[at]);
    std::puts("");
  } else {
    std::abort();
  }
}

}  // namespace

extern "C" decltype(dat_ep_post_send) __real_dat_ep_post_send;

extern "C" DAT_RETURN __wrap_dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count,
                                              DAT_LMR_TRIPLET* iov, DAT_DTO_COOKIE cookie,
                                              DAT_COMPLETION_FLAGS flags) {
  static std::atomic<unsigned> sends;
  const unsigned number = sends++;
  std::vector<DAT_LMR_TRIPLET> segments(iov, iov + count);

  const char* faults = std::getenv("FAULTS");
  std::istringstream words(faults ? faults : "");
  for (std::string word; words >> word;) {
    unsigned when = 0, a = 0, b = 0;
    char action[16] = {};
    std::sscanf(word.c_str(), "%u:%15[a-z]:%u:%u", &when, action, &a, &b);
    if (when == number) inflict(action, a, b, segments);
  }
  return __real_dat_ep_post_send(ep, count, segments.data(), cookie, flags);
}
