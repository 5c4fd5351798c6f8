// A provider's shared library.
#pragma once

#include <dat/dat_registry.h>

#include <memory>
#include <string>

#include "dat/catalog/entry.hpp"

namespace dat {

class ProviderLibrary {
 public:
  ProviderLibrary() = default;
  /// Looks for a bare file name beside libdat first. On failure, holds nothing and sets `error`.
  ProviderLibrary(const std::string& name, std::string& error);

  explicit operator bool() const { return handle_ != nullptr; }

  /// Calls dat_provider_init, or returns false if the library has none.
  bool init(const Entry& entry) const;
  /// Calls dat_provider_fini, if the library has one.
  void fini(const DAT_PROVIDER_INFO& info) const noexcept;
  /// The library will stay in memory for good.
  void keep_loaded() noexcept { handle_.get_deleter().keep = true; }

 private:
  struct Unload {
    bool keep;
    void operator()(void* handle) const noexcept;
  };

  std::unique_ptr<void, Unload> handle_{nullptr, Unload{false}};
};

}  // namespace dat
