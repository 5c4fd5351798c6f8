examples = []
example_sources = files('CMakeLists.txt', 'block_protocol.h', 'common.h', 'latency.bt', 'server.h')
foreach name : ['pingpong', 'srq_server', 'block_server', 'block_client']
  examples += executable(name, name + '.c', dependencies: dat_dep)
  example_sources += files(name + '.c')
endforeach
examples += executable('counter', 'counter.c', dependencies: dat2_dep)
example_sources += files('counter.c')
examples_dir = meson.current_build_dir()

install_data(example_sources, install_dir: get_option('datadir') / 'doc/udapl/examples')
