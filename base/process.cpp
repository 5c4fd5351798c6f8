#include "base/process.hpp"

#include <dirent.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <charconv>
#include <memory>

#include "base/netlink.hpp"
#include "base/read_file.hpp"

namespace base {
namespace {

struct CloseFolder {
  void operator()(DIR* folder) const noexcept { closedir(folder); }
};

/// False, with errno set, if the folder cannot be read or is empty.
bool find_links(const std::string& path, std::string_view target, std::vector<std::string>& found) {
  const std::unique_ptr<DIR, CloseFolder> folder([&] {
    const Fd::Opening opening;
    return opendir(path.c_str());
  }());
  if (!folder) return false;
  bool has_any = false;
  while (const dirent* item = readdir(folder.get())) {
    char link[64];
    const ssize_t size = readlinkat(dirfd(folder.get()), item->d_name, link, sizeof link);
    if (size < 0 && errno == EACCES) return false;
    if (size < 0) continue;
    has_any = true;
    if (std::string_view(link, size).starts_with(target)) found.push_back(path + item->d_name);
  }
  errno = 0;
  return has_any;
}

}  // namespace

std::vector<pid_t> process_ids() {
  std::vector<pid_t> ids;
  for (const std::string& name : list_folder("/proc")) {
    pid_t id = 0;
    std::from_chars(name.data(), name.data() + name.size(), id);
    if (id > 0) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::string> descriptors_of(pid_t process, std::string_view target) {
  const std::string home = "/proc/" + std::to_string(process);
  std::vector<std::string> found;
  if (find_links(home + "/fd/", target, found)) return found;
  // Once the main thread has ended, only the others show the descriptors.
  const int problem = errno;
  std::vector<std::string> threads = list_folder(home + "/task");
  std::erase(threads, std::to_string(process));
  errno = problem;
  if (!threads.empty()) find_links(home + "/task/" + threads.front() + "/fd/", target, found);
  return found;
}

std::optional<SocketOwner> owner_of_socket(const Address& from, const Address& to) {
  inet_diag_req_v2 wanted{.sdiag_family = static_cast<uint8_t>(from.family()),
                          .sdiag_protocol = IPPROTO_TCP,
                          .id = {.idiag_sport = htons(from.port()),
                                 .idiag_dport = htons(to.port()),
                                 .idiag_if = from.interface(),
                                 .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  std::memcpy(wanted.id.idiag_src, from.bytes().data(), from.bytes().size());
  std::memcpy(wanted.id.idiag_dst, to.bytes().data(), to.bytes().size());
  std::optional<SocketOwner> owner;
  // The kernel also answers with a listener on that port, or with what is left of a closed socket,
  // which it says is root's.
  const auto take = [&](const inet_diag_msg& socket, netlink::Attributes) {
    if (socket.idiag_state != TCP_ESTABLISHED || socket.idiag_inode == 0) return;
    owner = {socket.idiag_uid, socket.idiag_inode};
  };
  const int refusal =
      netlink::Socket(NETLINK_SOCK_DIAG).ask<inet_diag_msg>({SOCK_DIAG_BY_FAMILY, 0, wanted}, take);
  return refusal == 0 ? owner : std::nullopt;
}

pid_t holder_of_socket(uint64_t inode) {
  const std::string link = "socket:[" + std::to_string(inode) + "]";
  std::vector<pid_t> ids = process_ids();
  std::ranges::reverse(ids);  // A caller is likely to be young.
  const auto holder =
      std::ranges::find_if(ids, [&](pid_t id) { return !descriptors_of(id, link).empty(); });
  return holder == ids.end() ? 0 : *holder;
}

}  // namespace base
