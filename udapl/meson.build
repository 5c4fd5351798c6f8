# Compiled once for each version of DAT. abi/ has what differs.
core_sources = files(
  'adapter.cpp',
  'agent_runner.cpp',
  'caller.cpp',
  'calls/adapter_calls.cpp',
  'calls/connection_calls.cpp',
  'calls/endpoint_calls.cpp',
  'calls/event_calls.cpp',
  'calls/memory_calls.cpp',
  'calls/transfer_calls.cpp',
  'cno.cpp',
  'cr.cpp',
  'ep.cpp',
  'ep_attributes.cpp',
  'ep_connection.cpp',
  'ep_record.cpp',
  'evd.cpp',
  'guarded.cpp',
  'handle.cpp',
  'ia.cpp',
  'ia_attributes.cpp',
  'lmr.cpp',
  'registration.cpp',
  'rmr.cpp',
  'service_point.cpp',
  'sheet.cpp',
  'srq.cpp',
)
core_library = {
  'cpp_args': [provider_args, '-DDAT_HAS_VERBS=@0@'.format(dat_has_verbs)],
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'provider.map',
    # MPI unloads us with an IA open, and our thread running.
    '-Wl,-z,nodelete',
  ],
  'link_depends': 'provider.map',
  'install_rpath': '$ORIGIN',
  'install': true,
}

libprovider = shared_library(
  'udapl_tavor',
  core_sources,
  'calls/dat1_calls.cpp',
  dependencies: [dat_dep, provider_dep, device_deps],
  version: '1.0.0',
  kwargs: core_library,
)

# libudapl_tavor.so.2, spelt so because two targets of one folder cannot share a name.
libprovider2 = shared_library(
  'udapl_tavor.so',
  core_sources,
  'abi/dat2.cpp',
  'address_book.cpp',
  'calls/counter_calls.cpp',
  'calls/dat2_calls.cpp',
  'calls/datagram_calls.cpp',
  'calls/extension_calls.cpp',
  'csp.cpp',
  'ep_datagrams.cpp',
  'exchange.cpp',
  dependencies: [dat2_dep, provider_dep, device_deps],
  name_suffix: '2',
  kwargs: core_library,
)
