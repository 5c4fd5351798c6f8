test(
  'dapltest between two hosts',
  find_program('run'),
  args: dapltest,
  env: test_env,
  timeout: 300,
)
