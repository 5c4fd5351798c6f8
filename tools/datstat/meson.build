# It reads other processes' sheets, so it links no DAT library.
datstat = executable(
  'datstat',
  'diagnosis.cpp',
  'format.cpp',
  'json.cpp',
  'main.cpp',
  'peers.cpp',
  'report.cpp',
  'snapshot.cpp',
  cpp_args: datinfo_version,
  dependencies: [base_dep, dat2_headers_dep],
  install: true,
)
