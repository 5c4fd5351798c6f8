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
