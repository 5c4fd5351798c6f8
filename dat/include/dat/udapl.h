/* What udapl offers beyond DAT. For DAT 2.0, include <dat2/udapl.h> instead.
 * It needs no symbol of its own, and another provider answers its calls with an error. */
#ifndef DAT_UDAPL_H
#define DAT_UDAPL_H

#include <dat/udat.h>
#include <sys/types.h>

/* Names among the transport-specific attributes that dat_ep_query gives. */
#define UDAPL_EP_ATTR_PATH "path"
#define UDAPL_EP_ATTR_PATH_REASON "path_reason"
#define UDAPL_EP_ATTR_END_CAUSE "end_cause"

/* A process of this host, as the kernel names it. */
typedef struct udapl_caller {
  uid_t uid;
  pid_t pid; /* 0 if this process may not know it. */
} UDAPL_CALLER;

/* What dat_cr_query fills in when its mask is UDAPL_CR_FIELD_CALLER. */
#define UDAPL_CR_FIELD_CALLER 0x55440000
typedef struct udapl_cr_param {
  DAT_CR_PARAM standard;
  UDAPL_CALLER caller;
} UDAPL_CR_PARAM;

/* Tells who has made a connection request. DAT_MODEL_NOT_SUPPORTED if that is not known. */
static __inline__ DAT_RETURN udapl_cr_query_caller(IN DAT_CR_HANDLE cr_handle,
                                                   OUT UDAPL_CALLER* caller) {
  UDAPL_CR_PARAM param;
  DAT_RETURN result;
  if (!caller) return DAT_CLASS_ERROR | DAT_INVALID_PARAMETER | DAT_INVALID_ARG2;
  param.caller.pid = -1; /* A provider that ignores the mask leaves it so. */
  result = dat_cr_query(cr_handle, (DAT_CR_PARAM_MASK)UDAPL_CR_FIELD_CALLER, &param.standard);
  if (result != DAT_SUCCESS) return result;
  if (param.caller.pid < 0) return DAT_CLASS_ERROR | DAT_MODEL_NOT_SUPPORTED;
  *caller = param.caller;
  return DAT_SUCCESS;
}

#ifdef DAT_API_2
#define UDAPL_QUERY_COUNTER_OP 0x800
/* Reads any counter of udapl-counters(7) by its name. */
static __inline__ DAT_RETURN udapl_query_counter(IN DAT_HANDLE handle, IN const char* name,
                                                 OUT DAT_UINT64* value) {
  return dat_extension_op(handle, UDAPL_QUERY_COUNTER_OP, name, value);
}
#endif

#endif
