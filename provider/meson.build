preface_source = files('preface.cpp')

# What the core and the devices share.
provider_dep = declare_dependency(
  link_with: static_library(
    'provider',
    'adapter.cpp',
    'datagram/address_table.cpp',
    'datagram/soft_endpoint.cpp',
    'datagram/switchboard.cpp',
    'memory/address_space.cpp',
    'memory/chooser.cpp',
    'memory/copy.cpp',
    'memory/kernel_copy.cpp',
    'memory/key_table.cpp',
    'memory/region.cpp',
    'memory/sealed_file.cpp',
    preface_source,
    'progress/back_off.cpp',
    'progress/lane.cpp',
    'progress/lane_state.cpp',
    'progress/progress_thread.cpp',
    'progress/reactor.cpp',
    'progress/timer.cpp',
    'progress/wait.cpp',
    'settings.cpp',
    'tavor/backlog.cpp',
    'tavor/completion_queue.cpp',
    'tavor/queue_pair.cpp',
    'tavor/receive_queue.cpp',
    'transport.cpp',
    dependencies: base_dep,
    kwargs: provider_library,
  ),
  dependencies: base_dep,
)

# Each device adds itself.
device_deps = []

subdir('iwarp')
subdir('shm')
if dat_has_verbs
  subdir('verbs')
endif
