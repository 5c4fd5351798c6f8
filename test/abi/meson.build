python_test_env = {
  'PYTHONPATH': meson.project_source_root() / 'test/support',
  'PYTHONDONTWRITEBYTECODE': '1',
}

test(
  'abi',
  find_program('check_abi.py'),
  env: python_test_env + {
    'CC': ' '.join(meson.get_compiler('c').cmd_array()),
    'CXX': ' '.join(cpp.cmd_array()),
    'LIBDAT': libdat.full_path(),
  },
  depends: libdat,
  timeout: 120,
)

test(
  'manual',
  find_program('check_manual.py'),
  env: python_test_env + {'MAN_NAMES': ' '.join(man_names)},
)
