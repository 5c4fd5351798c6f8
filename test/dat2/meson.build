dat2_fixtures_dep = declare_dependency(
  link_with: static_library(
    'fixtures2',
    fixture_sources,
    cpp_args: catch2_define,
    include_directories: root_inc,
    dependencies: [catch2_library, dat2_headers_dep],
  ),
  sources: sanitizers_source,
  dependencies: [catch2_dep, dat2_dep],
)

# Every adapter of the other suites, once for each version.
dat2_conf = configure_file(
  input: ['../dat.conf', '../verbs/model/dat.conf'],
  output: 'dat.conf',
  command: ['sed', '-n', '/u1[.]2/ { p; s/u1[.]2/u2.0/; s/[.]so[.]1/.so.2/p }', '@INPUT@'],
  capture: true,
)
dat2_env = {
  'DAT_OVERRIDE': meson.current_build_dir() / 'dat.conf',
  'LD_LIBRARY_PATH': meson.project_build_root() / 'dat/dat2' + ':' + test_env['LD_LIBRARY_PATH'],
}

# What each run adds to that.
dat2_runs = {}
foreach adapter : test_adapters
  dat2_runs += {adapter: {'UDAPL_TEST_ADAPTER': adapter}}
endforeach
dat2_needs = [libprovider, libprovider2]
if dat_has_verbs and get_option('b_sanitize') == 'none'
  dat2_needs += verbs_model
  foreach driver : ['mlx5', 'irdma']
    dat2_runs += {
      driver: {
        'LD_PRELOAD': verbs_model.full_path(),
        'UDAPL_MODEL': driver,
        'UDAPL_TEST_ADAPTER': 'model',
        'UDAPL_TEST_ONE_PROCESS': '1',
        'UDAPL_TEST_SHRINK': '200',
      },
    }
  endforeach
endif

# What is new in DAT 2.0.
dat2_tests = executable(
  'dat2',
  'atomics.cpp',
  'connections.cpp',
  'counters.cpp',
  'datagrams.cpp',
  'events.cpp',
  'exchanges.cpp',
  'extensions.cpp',
  'immediate.cpp',
  'invalidate.cpp',
  queries_source,
  'transfers.cpp',
  'unreliable.cpp',
  'unreliable_connections.cpp',
  link_with: shared_library('dat1_peer', 'dat1_peer.c', dependencies: dat_dep),
  dependencies: dat2_fixtures_dep,
)
foreach name, env : dat2_runs
  test('dat2-' + name, dat2_tests, env: dat2_env + env, depends: dat2_needs, suite: 'dat2', timeout: 120)
endforeach
test(
  'dat2-wire',
  executable('wire', 'wire.cpp', raw_peer_source, dependencies: [dat2_fixtures_dep, iwarp_dep]),
  env: dat2_env,
  depends: libprovider2,
  suite: 'dat2',
)

test(
  'dat2-udp',
  executable(
    'udp',
    '../iwarp/raw_peer.cpp',
    'udp.cpp',
    'unreliable.cpp',
    dependencies: [dat2_fixtures_dep, iwarp_dep],
  ),
  env: dat2_env + {'UDAPL_TEST_ADAPTER': 'tcp-crc'},
  depends: libprovider2,
  suite: 'dat2',
)

if not get_option('dat2_suite')
  subdir_done()
endif

dat2_needs += executable(
  'plugin_host',
  plugin_host_source,
  dependencies: [dat2_headers_dep, dependency('dl')],
)
conformance2 = executable('conformance', conformance_sources, dependencies: dat2_fixtures_dep)
foreach name, env : dat2_runs
  test(
    'dat2-conformance-' + name,
    conformance2,
    env: dat2_env + env,
    depends: dat2_needs,
    suite: 'dat2',
    timeout: 900,
  )
endforeach

test(
  'dat2-openfabrics',
  find_program('check_openfabrics.py'),
  env: python_test_env + {'LIBDAT2': libdat2.full_path(), 'PROVIDER': libprovider2.full_path()},
  depends: [libdat2, libprovider2],
  suite: 'dat2',
  timeout: 900,
)

if get_option('dapltest2')
  foreach adapter : ['shm', 'tcp']
    test(
      'dat2-dapltest-' + adapter,
      find_program('bash'),
      args: [dapltest_regress, '-D', adapter, '-i', '500'],
      env: dat2_env + {'DAPLTEST': dapltest2.full_path()},
      depends: [dapltest2, libprovider2],
      suite: 'dat2',
      timeout: 600,
    )
  endforeach
endif

if not is_variable('guest_command')
  subdir_done()
endif

guest2_conf = configure_file(
  input: '../verbs/dat.conf',
  output: 'guest.conf',
  command: ['sed', '-n', '/u1[.]2/ { p; s/u1[.]2/u2.0/; s/[.]so[.]1/.so.2/p }', '@INPUT@'],
  capture: true,
)
guest2_command = guest_command + [
  'DAT_OVERRIDE=' + meson.current_build_dir() / 'guest.conf',
  'LD_LIBRARY_PATH=' + dat2_env['LD_LIBRARY_PATH'],
  'LIBDAT2=' + libdat2.full_path(),
  'PROVIDER=' + libprovider2.full_path(),
]
foreach name, command : {
  'rxe': ['UDAPL_TEST_ADAPTER=rxe', dat2_tests],
  'siw': ['UDAPL_TEST_ADAPTER=siw', dat2_tests],
  'conformance-rxe': ['UDAPL_TEST_ADAPTER=rxe', conformance2],
  'openfabrics-rxe': [files('check_rxe.py')],
}
  test(
    'dat2-' + name,
    find_program(meson.project_source_root() / 'scripts/rdma-guest'),
    args: ['--cpus', '1', guest2_command, command],
    depends: dat2_needs,
    suite: 'guest',
    timeout: 900,
  )
endforeach
