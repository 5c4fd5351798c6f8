/*
 * Somebody else's DAT provider, as far as the registry can tell. It appends each call that it gets
 * to the file $MOCK_JOURNAL, and its instance data tells it how to misbehave:
 *
 *   refuse     dat_provider_init registers nothing
 *   extra      it also registers the name "extra"
 *   sloppy     dat_provider_fini removes nothing
 *   absent     every open fails
 *   crash      every open kills the process
 *   stall FD   dat_provider_init first waits for a byte on that descriptor
 *
 * With MOCK_WITHOUT_INIT it has no dat_provider_init, and registers "eager" as it is loaded.
 */
#include <dat/dat_registry.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct adapter {
  DAT_PROVIDER table;
  DAT_PROVIDER_INFO info;
  char instance_data[256];
};

struct ia {
  struct adapter* adapter; /* Starts with the table, as a handle's first word must. */
};

static struct adapter adapters[16];

static void record(const char* call, const char* name, const char* detail) {
  const char* path = getenv("MOCK_JOURNAL");
  FILE* journal = path ? fopen(path, "ae") : NULL;
  if (!journal) return;
  fprintf(journal, "%s%s%s%s%s\n", call, *name ? " " : "", name, *detail ? " " : "", detail);
  fclose(journal);
}

static int is(const struct adapter* adapter, const char* behaviour) {
  return strcmp(adapter->instance_data, behaviour) == 0;
}

static struct adapter* find(const char* name) {
  for (size_t i = 0; i < sizeof adapters / sizeof *adapters; ++i) {
    if (strcmp(adapters[i].info.ia_name, name) == 0) return &adapters[i];
  }
  abort();
}

static DAT_RETURN ia_open(DAT_NAME_PTR name, DAT_COUNT qlen, DAT_EVD_HANDLE* evd,
                          DAT_IA_HANDLE* handle) {
  (void)qlen;
  (void)evd;
  record("open", name, "");
  struct adapter* adapter = find(name);
  if (is(adapter, "crash")) raise(SIGKILL);
  if (is(adapter, "absent"))
    return DAT_CLASS_ERROR | DAT_INVALID_ADDRESS | DAT_INVALID_ADDRESS_UNREACHABLE;
  struct ia* ia = malloc(sizeof *ia);
  if (!ia) abort();
  ia->adapter = adapter;
  *handle = ia;
  return DAT_SUCCESS;
}

/* Behaves as if the IA always had children: only an abrupt close succeeds. */
static DAT_RETURN ia_close(DAT_IA_HANDLE handle, DAT_CLOSE_FLAGS flags) {
  if (flags != DAT_CLOSE_ABRUPT_FLAG) return DAT_CLASS_ERROR | DAT_INVALID_STATE;
  struct ia* ia = handle;
  record("close", ia->adapter->info.ia_name, "");
  free(ia);
  return DAT_SUCCESS;
}

/* Tells which entry was opened: its instance data is the vendor's name. */
static DAT_RETURN ia_query(DAT_IA_HANDLE handle, DAT_EVD_HANDLE* evd, DAT_IA_ATTR_MASK ia_mask,
                           DAT_IA_ATTR* ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
                           DAT_PROVIDER_ATTR* provider_attr) {
  (void)evd;
  const struct ia* ia = handle;
  if (ia_mask) {
    *ia_attr = (DAT_IA_ATTR){.max_eps = 1234, .max_srqs = 56};
    memcpy(ia_attr->vendor_name, ia->adapter->instance_data, sizeof ia_attr->vendor_name);
  }
  if (provider_mask) *provider_attr = (DAT_PROVIDER_ATTR){"mock", 7, 8};
  return DAT_SUCCESS;
}

static void add(const DAT_PROVIDER_INFO* info, const char* instance_data) {
  struct adapter* adapter = find("");
  adapter->info = *info;
  adapter->table = (DAT_PROVIDER){adapter->info.ia_name, NULL, ia_open, ia_query, ia_close};
  snprintf(adapter->instance_data, sizeof adapter->instance_data, "%s", instance_data);
  if (dat_registry_add_provider(&adapter->table, info) != DAT_SUCCESS) adapter->info.ia_name[0] = 0;
}

__attribute__((constructor)) static void on_load(void) {
  record("load", "", "");
#ifdef MOCK_WITHOUT_INIT
  add(&(DAT_PROVIDER_INFO){"eager", 1, 2, DAT_TRUE}, "from the constructor");
#endif
}

__attribute__((destructor)) static void on_unload(void) { record("unload", "", ""); }

#ifndef MOCK_WITHOUT_INIT
void dat_provider_init(const DAT_PROVIDER_INFO* info, const char* instance_data) {
  char detail[320];
  snprintf(detail, sizeof detail, "%u.%u %s [%s]", info->dapl_version_major,
           info->dapl_version_minor, info->is_thread_safe ? "safe" : "unsafe", instance_data);
  record("init", info->ia_name, detail);

  char byte = 0;
  if (strncmp(instance_data, "stall ", 6) == 0 && read(atoi(instance_data + 6), &byte, 1) != 1)
    abort();
  if (strcmp(instance_data, "extra") == 0)
    add(&(DAT_PROVIDER_INFO){"extra", 1, 2, DAT_TRUE}, "unasked");
  if (strcmp(instance_data, "refuse") != 0) add(info, instance_data);
}

void dat_provider_fini(const DAT_PROVIDER_INFO* info) {
  record("fini", info->ia_name, "");
  struct adapter* adapter = find(info->ia_name);
  if (!is(adapter, "sloppy") && dat_registry_remove_provider(&adapter->table, info) != DAT_SUCCESS)
    abort();
  adapter->info.ia_name[0] = 0;
}
#endif
