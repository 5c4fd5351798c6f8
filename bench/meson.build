driver_dep = declare_dependency(
  link_with: static_library(
    'bench-driver',
    'driver/client.cpp',
    'driver/machine.cpp',
    'driver/options.cpp',
    'driver/payload.cpp',
    'driver/slow_page.cpp',
    'driver/team.cpp',
    include_directories: root_inc,
  ),
  include_directories: root_inc,
  dependencies: threads_dep,
)

# The older kind of search path also serves libdat's dlopen of the provider.
finds_provider = {
  'build_rpath': meson.project_build_root() / 'udapl',
  'link_args': '-Wl,--disable-new-dtags',
}

bench_programs = [
  libprovider,
  libprovider2,
  executable('bench-instructions', 'instructions.cpp', dependencies: dat_dep, kwargs: finds_provider),
]
foreach name, version_dep : {'bench-dat': dat_dep, 'bench-dat2': dat2_dep}
  bench_programs += executable(
    name,
    'clients/dat.cpp',
    cpp_args: [
      '-DBENCH_DAT_CONF="@0@"'.format(meson.current_source_dir() / 'dat.conf'),
      '-DBENCH_VERSION="@0@"'.format(meson.project_version()),
    ],
    dependencies: [driver_dep, version_dep],
    kwargs: finds_provider,
  )
endforeach

foreach bare : ['ring', 'halves', 'socket']
  bench_programs += executable('bench-' + bare, 'clients' / bare + '.cpp', dependencies: driver_dep)
endforeach

# These link the system's version. The runner also loads newer ones in its place.
foreach peer : ['ucx', 'libfabric']
  peer_dep = dependency(peer, required: get_option('bench_peers'))
  if peer_dep.found()
    bench_programs += executable(
      'bench-' + peer,
      'clients' / peer + '.cpp',
      dependencies: [driver_dep, peer_dep],
    )
  endif
endforeach

alias_target('bench-programs', bench_programs)

if is_variable('python_test_env')
  test('bench-verdicts', find_program('check_verdicts.py'), env: python_test_env)
endif

subdir('verbs')
