test(
  'progress',
  executable(
    'progress_test',
    'back_off.cpp',
    'chooser.cpp',
    'lane_state.cpp',
    'rhythm.cpp',
    dependencies: [catch2_dep, provider_dep],
  ),
)
