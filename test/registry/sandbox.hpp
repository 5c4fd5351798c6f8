// A process with a dat.conf of its own, since the registry reads that file only once.
#pragma once

#include <dat/dat_registry.h>

#include <functional>
#include <string>
#include <vector>

#include "dat/result.hpp"
#include "test/support/catch.hpp"

namespace test {

using dat::error;
using Lines = std::vector<std::string>;

/// A folder that is removed with all that it holds.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::string& path() const { return path_; }
  /// Makes the folders on the way, and returns the file's path.
  std::string write(const std::string& name, const std::string& contents) const;

 private:
  std::string path_;
};

/// Runs `body` in a new process whose $DAT_OVERRIDE holds `conf`.
void with_conf(const std::string& conf, const std::function<void()>& body);

/// A line of dat.conf, by default for the mock provider.
std::string line(const std::string& name, const std::string& instance_data = "",
                 const std::string& key = "u1.2 threadsafe",
                 const std::string& library = MOCK_PROVIDER);

/// What the mock provider has been asked since the last look.
Lines journal();

/// What `body` prints, with DAT_DBG_TYPE set to `mask` unless that is null.
std::string printed(const char* mask, const std::function<void()>& body);

struct Opened {
  DAT_RETURN result;
  DAT_IA_HANDLE ia;
};
Opened open(const char* name, DAT_UINT32 major = 1, DAT_UINT32 minor = 2,
            DAT_BOOLEAN thread_safe = DAT_FALSE);

/// Opens and closes, and tells the instance data of the entry that served, or else the error.
std::string served(const char* name, DAT_UINT32 major = 1, DAT_UINT32 minor = 2,
                   DAT_BOOLEAN thread_safe = DAT_FALSE);

/// What `served` gives when no entry matches.
std::string not_found(DAT_RETURN_SUBTYPE subtype = DAT_NAME_NOT_REGISTERED);

/// The names that dat_registry_list_providers gives.
Lines listed();

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace test
