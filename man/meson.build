man_pages = files(
  'dapltest.1',
  'dat.conf.5',
  'dat_cno_create.3',
  'dat_cno_fd_create.3',
  'dat_cr_accept.3',
  'dat_csp_create.3',
  'dat_ep_connect.3',
  'dat_ep_create.3',
  'dat_ep_disconnect.3',
  'dat_ep_post_rdma_read_to_rmr.3',
  'dat_ep_post_rdma_write.3',
  'dat_ep_post_send.3',
  'dat_ep_query.3',
  'dat_evd_create.3',
  'dat_evd_wait.3',
  'dat_extension_op.3',
  'dat_ia_open.3',
  'dat_ia_query.3',
  'dat_ib_post_fetch_and_add.3',
  'dat_ib_post_send_ud.3',
  'dat_ib_query_counters.3',
  'dat_lmr_create.3',
  'dat_lmr_sync_rdma_read.3',
  'dat_psp_create.3',
  'dat_pz_create.3',
  'dat_registry_add_provider.3',
  'dat_registry_list_providers.3',
  'dat_registry_providers_related.3',
  'dat_rmr_create.3',
  'dat_rsp_create.3',
  'dat_set_consumer_context.3',
  'dat_srq_create.3',
  'dat_srq_set_lw.3',
  'dat_strerror.3',
  'datinfo.1',
  'datstat.1',
  'udapl.7',
  'udapl2.7',
  'udapl_cr_query_caller.3',
)
install_man(man_pages)

counters_page = custom_target(
  input: ['udapl-counters.7.in', '../base/stats/counters.hpp'],
  output: 'udapl-counters.7',
  command: [find_program('list-counters'), '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man7',
  install_tag: 'man',
)

# A page is installed under every name in its NAME section.
fs = import('fs')
man_names = ['udapl-counters.7']
foreach page : man_pages
  file = fs.name(page)
  section = file.split('.')[-1]
  foreach line : fs.read(page).split('\n.Nd ')[0].split('\n.Nm ')
    if line.startswith('.Dd')
      continue
    endif
    name = line.split()[0] + '.' + section
    man_names += name
    if name != file
      install_symlink(
        name,
        pointing_to: file,
        install_dir: get_option('mandir') / 'man' + section,
        install_tag: 'man',
      )
    endif
  endforeach
endforeach
