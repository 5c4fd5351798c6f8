# ../dat2 builds this one again, and ../verbs runs the whole on its devices.
queries_source = files('queries.cpp')

datstat_tests = executable(
  'datstat_test',
  'counters.cpp',
  'diagnoses.cpp',
  'output.cpp',
  queries_source,
  'run.cpp',
  cpp_args: '-DDATSTAT="@0@"'.format(datstat.full_path()),
  dependencies: fixtures_dep,
)

foreach adapter : ['shm', 'tcp']
  test(
    'datstat-' + adapter,
    datstat_tests,
    env: test_env + {'UDAPL_TEST_ADAPTER': adapter},
    depends: [datstat, libprovider],
    timeout: 120,
  )
endforeach

test(
  'trace-points',
  find_program('check_trace_points.py'),
  env: python_test_env + {
    'HAS_SDT': cpp.has_header('sys/sdt.h').to_string(),
    'PROVIDERS': libprovider.full_path() + ':' + libprovider2.full_path(),
    'ROOT': meson.project_source_root(),
  },
  depends: [libprovider, libprovider2],
)
