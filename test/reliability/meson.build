chaos = executable(
  'chaos_test',
  'census.cpp',
  'chaos/chaos.cpp',
  'chaos/connection.cpp',
  'chaos/crew.cpp',
  dependencies: fixtures_dep,
)
survival = executable(
  'survival',
  'callers.cpp',
  'census.cpp',
  'deaths.cpp',
  'files.cpp',
  'handles.cpp',
  'many_peers.cpp',
  'slow_page.cpp',
  'users.cpp',
  cpp_args: '-DABI_FUNCTIONS="@0@"'.format(meson.project_source_root() / 'test/abi/functions.tsv'),
  dependencies: fixtures_dep,
)
ring_trial_sources = files('ring_trial.cpp') + tavor_rig_source
bad_peers = executable(
  'bad_peers',
  'bad_peers.cpp',
  ring_trial_sources,
  dependencies: [fixtures_dep, shm_dep],
)
test('bad-peers', bad_peers, env: test_env + {'UDAPL_TEST_ADAPTER': 'shm'}, timeout: 300)

test('loans', executable('loans', 'loans.cpp', dependencies: fixtures_dep), env: test_env)

foreach adapter : ['shm', 'shm-indirect', 'tcp']
  # Alone, because it dials the ports of the dead, which another test may have taken.
  test(
    'chaos-' + adapter,
    chaos,
    env: test_env + {'UDAPL_TEST_ADAPTER': adapter},
    is_parallel: false,
    timeout: 300,
  )
endforeach
foreach adapter : ['shm', 'tcp']
  test('survival-' + adapter, survival, env: test_env + {'UDAPL_TEST_ADAPTER': adapter}, timeout: 300)
endforeach
# A checksum is one more reader of a page that can fail.
test('files-tcp-crc', survival, args: '[files]', env: test_env + {'UDAPL_TEST_ADAPTER': 'tcp-crc'}, timeout: 300)

if has_libfuzzer
  test(
    'fuzz-ring',
    executable(
      'fuzz_ring',
      'fuzz_ring.cpp',
      '../support/expect.cpp',
      ring_trial_sources,
      # The reader itself is compiled again, so that the fuzzer sees its branches.
      shm_reader_sources,
      cpp_args: '-fsanitize=fuzzer',
      link_args: '-fsanitize=fuzzer',
      dependencies: shm_dep,
    ),
    args: ['-seed=1', '-runs=1000', '-len_control=0', '-max_len=1000'],
    timeout: 300,
  )
endif

# A sanitizer has its own operator new, makes system calls of its own, and excludes valgrind.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

confinement = executable('confinement', 'confinement.cpp', 'seccomp.cpp', dependencies: fixtures_dep)
own_malloc = executable('own_malloc', 'own_malloc.cpp', dependencies: fixtures_dep)
exhaustion = executable(
  'exhaustion',
  'census.cpp',
  'exhaustion.cpp',
  'fast_path.cpp',
  'faults.cpp',
  'seccomp.cpp',
  dependencies: [fixtures_dep, dependency('dl')],
  export_dynamic: true,
)

foreach adapter : ['shm', 'tcp']
  plain = {'env': test_env + {'UDAPL_TEST_ADAPTER': adapter}, 'suite': 'plain', 'timeout': 300}
  test('confinement-' + adapter, confinement, kwargs: plain)
  test('exhaustion-' + adapter, exhaustion, kwargs: plain)
  test('own-malloc-' + adapter, own_malloc, kwargs: plain)
  test('valgrind-' + adapter, files('under-valgrind'), args: [confinement, '[ordinary]'], kwargs: plain)
endforeach
# Each refusal of the kernel's copy must leave the ring to carry everything.
test('confinement-shm-indirect', confinement, kwargs: plain + {'env': test_env + {'UDAPL_TEST_ADAPTER': 'shm-indirect'}})
