// Handles of C libraries that close themselves.
#pragma once

#include <memory>
#include <type_traits>

namespace bench {

template <auto close>
struct Closer {
  template <class Object>
  void operator()(Object* object) const {
    close(object);
  }
};

template <class Handle, auto close>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Closer<close>>;

/// Stands for the `Handle*` argument of a call that creates one, and gives the result to `owner`.
template <class Owner>
class Into {
 public:
  explicit Into(Owner& owner) : owner_(owner) {}
  ~Into() { owner_.reset(handle_); }
  operator typename Owner::pointer *() { return &handle_; }

 private:
  Owner& owner_;
  typename Owner::pointer handle_ = nullptr;
};

}  // namespace bench
