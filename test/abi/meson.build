python_test_env = {
  'PYTHONPATH': meson.project_source_root() / 'test/support',
  'PYTHONDONTWRITEBYTECODE': '1',
}

foreach name, version : {'abi': ['1.2', libdat], 'abi-dat2': ['2.0', libdat2]}
  test(
    name,
    find_program('check_abi.py'),
    env: python_test_env + {
      'CC': ' '.join(meson.get_compiler('c').cmd_array()),
      'CXX': ' '.join(cpp.cmd_array()),
      'DAT_API': version[0],
      'LIBDAT': version[1].full_path(),
    },
    depends: version[1],
    timeout: 120,
  )
endforeach

test(
  'manual',
  find_program('check_manual.py'),
  env: python_test_env + {
    'COUNTERS_PAGE': counters_page.full_path(),
    'MAN_NAMES': ' '.join(man_names),
  },
  depends: counters_page,
)
