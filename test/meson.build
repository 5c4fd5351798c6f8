catch2_library = dependency('catch2', required: get_option('tests'))
if not catch2_library.found()
  subdir_done()
endif

# The environment of any test that opens an adapter.
test_env = {
  'DAT_OVERRIDE': meson.current_source_dir() / 'dat.conf',
  'LD_LIBRARY_PATH': ':'.join(
    meson.project_build_root() / 'dat',
    meson.project_build_root() / 'udapl',
  ),
}

# The entries of dat.conf that device-independent suites run on.
test_adapters = ['shm', 'shm-indirect', 'tcp', 'tcp-crc']

subdir('support')
subdir('abi')
subdir('registry')
subdir('conformance')
subdir('dapltest')
subdir('datstat')
subdir('verbs')
subdir('iwarp')
subdir('dat2')
subdir('examples')
subdir('hosts')
subdir('install')
subdir('tavor')
subdir('progress')
subdir('reliability')
