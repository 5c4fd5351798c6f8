project(
  'udapl',
  ['c', 'cpp'],
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0.0',
  default_options: ['buildtype=release', 'c_std=gnu11', 'cpp_std=gnu++20', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
# C structs of the DAT API are filled by name, and the rest is meant to be zero.
add_project_arguments('-Wno-missing-field-initializers', language: ['c', 'cpp'])

# Private headers are included by their path from here: "provider/memory/key_table.hpp".
root_inc = include_directories('.')
threads_dep = dependency('threads')

subdir('base')
subdir('dat')
subdir('provider')
subdir('udapl')
subdir('dat/static')
subdir('examples')
subdir('dapltest')
subdir('tools/datstat')
subdir('man')
subdir('test')
if get_option('bench')
  subdir('bench')
endif
