# How each part of the provider is built.
provider_library = {'gnu_symbol_visibility': 'inlineshidden', 'pic': true}

# Each device adds itself.
device_deps = []

subdir('tavor')
subdir('iwarp')
subdir('shm')
if dat_has_verbs
  subdir('verbs')
endif
