# dat::explain_failed_open, for any tool that opens an adapter by a name that the user gave.
dat_diagnose_dep = declare_dependency(
  link_with: static_library('diagnose', 'diagnose.cpp', 'probe.cpp', dependencies: [dat_catalog_dep, dat_dep]),
  include_directories: root_inc,
  dependencies: dat_dep,
)

datinfo = executable(
  'datinfo',
  'attributes.cpp',
  'main.cpp',
  cpp_args: '-DUDAPL_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [dat_catalog_dep, dat_diagnose_dep],
  install_rpath: dat_rpath,
  install: true,
)
