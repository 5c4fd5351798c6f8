test('verbs-absent', executable('absent', 'absent.cpp', dependencies: fixtures_dep), env: test_env)

if not dat_has_verbs
  subdir_done()
endif

subdir('model')

model_env = test_env + {
  'DAT_OVERRIDE': meson.current_source_dir() / 'model/dat.conf',
  'UDAPL_TEST_ADAPTER': 'model',
}

# The model joins no processes, so these two become functions.
block_examples = []
foreach name : ['block_client', 'block_server']
  block_examples += static_library(
    name,
    meson.project_source_root() / 'examples' / name + '.c',
    c_args: '-Dmain=' + name,
    dependencies: dat_headers_dep,
  )
endforeach

test(
  'verbs-drivers',
  executable(
    'drivers',
    'block_example.cpp',
    'closing.cpp',
    'drivers.cpp',
    dependencies: fixtures_dep,
    link_with: [block_examples, verbs_model],
  ),
  env: model_env,
  depends: libprovider,
  timeout: 300,
)

foreach driver : ['mlx5', 'cxgb4', 'irdma', 'erdma']
  test(
    'verbs-conformance-' + driver,
    conformance,
    env: model_env + {
      'LD_PRELOAD': verbs_model.full_path(),
      'UDAPL_MODEL': driver,
      'UDAPL_TEST_ONE_PROCESS': '1',
      'UDAPL_TEST_SHRINK': '200',
    },
    depends: [libprovider, verbs_model],
    suite: 'model',
    timeout: 900,
  )
endforeach

test(
  'datstat-mlx5',
  datstat_tests,
  env: model_env + {
    'LD_PRELOAD': verbs_model.full_path(),
    'UDAPL_MODEL': 'mlx5',
    'UDAPL_TEST_ONE_PROCESS': '1',
  },
  depends: [datstat, libprovider, verbs_model],
  suite: 'model',
  timeout: 120,
)

if host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

in_guest = meson.current_source_dir() / 'in-guest'

device_tests = executable(
  'device',
  'connects.cpp',
  'faults.cpp',
  'injection.cpp',
  'queues.cpp',
  cpp_args: '-DUDAPL_IN_GUEST="@0@"'.format(in_guest),
  dependencies: [fixtures_dep, dependency('dl')],
  export_dynamic: true,
)

peers = [executable('peer-ours', 'peer.cpp', include_directories: root_inc, dependencies: dat_dep)]
if openfabrics_dep.found()
  peers += executable('peer-dat2', 'peer.cpp', include_directories: root_inc, dependencies: openfabrics_dep)
endif

# The guest inherits no environment, and its processor is emulated.
guest_env = test_env + python_test_env + {
  'DAT_OVERRIDE': meson.current_source_dir() / 'dat.conf',
  'UDAPL_BUILD': meson.project_build_root(),
  'UDAPL_TEST_PATIENCE': '2',
  'UDAPL_TEST_SHRINK': '200',
}
guest_command = ['--', in_guest, 'env']
foreach name, value : guest_env
  guest_command += name + '=' + value
endforeach

# check_programs.py has what siw can do of the other two.
siw_suites = ['function', 'limit', 'transaction', 'threads', 'scale', 'performance']

guest_tests = {
  'conformance-rxe': ['UDAPL_TEST_ADAPTER=rxe', conformance],
  'conformance-siw': ['UDAPL_TEST_ADAPTER=siw', conformance],
  'backlog-rxe': ['UDAPL_TEST_ADAPTER=rxe-shallow', conformance, '-#', '[#srq],[#srq_stress],[#watermarks],[#send]'],
  'device': ['UDAPL_TEST_ADAPTER=rxe', device_tests],
  'datstat-rxe': ['UDAPL_TEST_ADAPTER=rxe', datstat_tests],
  'dapltest-rxe': [dapltest_regress, '-D', 'rxe', '-i', '4000'],
  'dapltest-siw': [dapltest_regress, '-D', 'siw', '-i', '4000', siw_suites],
  'programs': [files('check_programs.py')],
}
foreach name, command : guest_tests
  test(
    'verbs-' + name,
    find_program(meson.project_source_root() / 'scripts/rdma-guest'),
    args: ['--cpus', '1', guest_command, command],
    depends: [dapltest, datinfo, datstat, libprovider, peers, plugin_host],
    suite: 'guest',
    timeout: 900,
  )
endforeach
