// The shared-memory device: connections between processes of one user on one host.
#pragma once

#include <memory>

#include "provider/tavor/transport.hpp"

namespace shm {

std::unique_ptr<tavor::Device> make_device(tavor::Transport& transport);

}  // namespace shm
