plugin_host_source = files('plugin_host.cpp')
plugin_host = executable(
  'plugin_host',
  plugin_host_source,
  dependencies: [dat_headers_dep, dependency('dl')],
)

conformance_sources = files(
  'allocation.cpp',
  'backlog.cpp',
  'bind.cpp',
  'busy.cpp',
  'clients.cpp',
  'cno.cpp',
  'completion_flags.cpp',
  'connect.cpp',
  'delivery.cpp',
  'disconnect.cpp',
  'endpoint.cpp',
  'ep_states.cpp',
  'evd.cpp',
  'evd_wait.cpp',
  'guest.cpp',
  'handles.cpp',
  'ia.cpp',
  'isolated.cpp',
  'lanes.cpp',
  'limits.cpp',
  'memory.cpp',
  'moderation.cpp',
  'peers.cpp',
  'post_errors.cpp',
  'progress.cpp',
  'protection.cpp',
  'rdma.cpp',
  'revocation.cpp',
  'send.cpp',
  'service_points.cpp',
  'sizes.cpp',
  'srq.cpp',
  'srq_resize.cpp',
  'srq_stress.cpp',
  'threads.cpp',
  'watermarks.cpp',
)

# Runs on the adapter that $UDAPL_TEST_ADAPTER names. ../dat2 builds it again for DAT 2.0.
conformance = executable('conformance', conformance_sources, dependencies: fixtures_dep)

foreach adapter : test_adapters
  test(
    'conformance-' + adapter,
    conformance,
    env: test_env + {'UDAPL_TEST_ADAPTER': adapter},
    depends: [libprovider, plugin_host],
    suite: 'conformance',
    timeout: 900,
  )
endforeach
