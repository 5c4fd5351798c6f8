# How the parts of the libraries are built.
# Packing neighbouring fields into vectors costs the posts more instructions than it saves.
provider_args = ['-fno-tree-slp-vectorize']
provider_library = {'cpp_args': provider_args, 'gnu_symbol_visibility': 'inlineshidden', 'pic': true}

base_needs = [dependency('boost'), threads_dep]
base_dep = declare_dependency(
  link_with: static_library(
    'base',
    'address.cpp',
    'barrier.cpp',
    'error.cpp',
    'fd.cpp',
    'interface.cpp',
    'lock.cpp',
    'log.cpp',
    'mapping.cpp',
    'netlink.cpp',
    'network.cpp',
    'process.cpp',
    'rail.cpp',
    'read_file.cpp',
    'text.cpp',
    'thread.cpp',
    include_directories: root_inc,
    dependencies: base_needs,
    cpp_args: provider_args,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: root_inc,
  dependencies: base_needs,
)
