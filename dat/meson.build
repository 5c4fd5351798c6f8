log_dep = declare_dependency(
  link_with: static_library(
    'log',
    'log.cpp',
    include_directories: root_inc,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: root_inc,
)

dat_headers_dep = declare_dependency(include_directories: include_directories('include'))
install_subdir('include/dat', install_dir: get_option('includedir'))
