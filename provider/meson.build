# How each part of the provider is built.
# Packing neighbouring fields into vectors costs the posts more instructions than it saves.
provider_args = ['-fno-tree-slp-vectorize']
provider_library = {'cpp_args': provider_args, 'gnu_symbol_visibility': 'inlineshidden', 'pic': true}

# Each device adds itself.
device_deps = []

subdir('tavor')
subdir('iwarp')
subdir('shm')
if dat_has_verbs
  subdir('verbs')
endif
