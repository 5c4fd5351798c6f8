# The wire format depends on nothing else, so that a fuzzer can be built from it alone.
iwarp_wire_sources = files(
  'crc32c.cpp',
  'datagram_format.cpp',
  'frame.cpp',
  'startup.cpp',
  'terminate.cpp',
)

iwarp_sources = iwarp_wire_sources + files(
  'batch.cpp',
  'causes.cpp',
  'connection.cpp',
  'connection_states.cpp',
  'connector.cpp',
  'datagram_socket.cpp',
  'device.cpp',
  'fifo.cpp',
  'framer.cpp',
  'lifecycle.cpp',
  'linger.cpp',
  'listener.cpp',
  'poller.cpp',
  'port_map_message.cpp',
  'port_mapper.cpp',
  'receive_backlog.cpp',
  'receiver.cpp',
  'request_tracker.cpp',
  'sender.cpp',
  'socket.cpp',
  'splicer.cpp',
  'startup_reader.cpp',
)

iwarp_dep = declare_dependency(
  link_with: static_library(
    'iwarp',
    iwarp_sources,
    dependencies: provider_dep,
    kwargs: provider_library,
  ),
  dependencies: provider_dep,
)
device_deps += iwarp_dep
