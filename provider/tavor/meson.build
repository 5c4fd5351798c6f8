boost_dep = dependency('boost')

tavor_sources = files(
  'address.cpp',
  'completion_queue.cpp',
  'copy.cpp',
  'engine.cpp',
  'engine_thread.cpp',
  'engine_wait.cpp',
  'error.cpp',
  'fd.cpp',
  'interface.cpp',
  'key_table.cpp',
  'lock.cpp',
  'mapping.cpp',
  'queue_pair.cpp',
  'reactor.cpp',
  'receive_queue.cpp',
  'region.cpp',
  'settings.cpp',
  'thread.cpp',
  'timer.cpp',
  'transport.cpp',
)

tavor_dep = declare_dependency(
  link_with: static_library(
    'tavor',
    tavor_sources,
    dependencies: [boost_dep, log_dep, threads_dep],
    kwargs: provider_library,
  ),
  dependencies: [boost_dep, log_dep, threads_dep],
)
