# Everything that reads what a peer wrote, for a fuzzer to compile again.
shm_reader_sources = files(
  'channel.cpp',
  'channel_notices.cpp',
  'channel_records.cpp',
  'datagram_route.cpp',
  'leases.cpp',
  'link.cpp',
  'link_borrow.cpp',
  'link_lend.cpp',
  'link_receive.cpp',
  'loans.cpp',
)

shm_dep = declare_dependency(
  link_with: static_library(
    'shm',
    shm_reader_sources,
    'connector.cpp',
    'device.cpp',
    'handshake.cpp',
    'link_send.cpp',
    'listener.cpp',
    'payloads.cpp',
    'poller.cpp',
    'restartable.cpp',
    'socket.cpp',
    dependencies: provider_dep,
    kwargs: provider_library,
  ),
  dependencies: provider_dep,
)
device_deps += shm_dep
