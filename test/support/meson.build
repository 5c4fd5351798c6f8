# Tests are mostly assertion macros, which cost far more to optimise than to run.
catch2_args = ['-DCATCH_CONFIG_FAST_COMPILE', '-O0', '-U_FORTIFY_SOURCE']
if catch2_library.version().version_compare('>= 3')
  catch2_args = ['-DUDAPL_CATCH2_V3', '-O0', '-U_FORTIFY_SOURCE']
endif

# Catch2 with our main(), skips, scale knobs, child processes and threads. Needs no DAT library.
catch2_dep = declare_dependency(
  link_with: static_library(
    'test_main',
    'child.cpp',
    'expect.cpp',
    'main.cpp',
    'task.cpp',
    'timing.cpp',
    cpp_args: catch2_args,
    include_directories: root_inc,
    dependencies: [catch2_library, threads_dep],
  ),
  compile_args: catch2_args,
  include_directories: root_inc,
  dependencies: [catch2_library, threads_dep],
)
