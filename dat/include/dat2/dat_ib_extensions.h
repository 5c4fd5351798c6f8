/*
 * The InfiniBand extension of DAT 2.0. An adapter has it if its extension_supported is
 * DAT_EXTENSION_IB. Those of libudapl_tavor.so.2 answer the calls for collectives with
 * DAT_NOT_IMPLEMENTED.
 */
#ifndef DAT_IB_EXTENSIONS_H
#define DAT_IB_EXTENSIONS_H

#include <dat2/udat.h>

#define DAT_IB_EXTENSION_VERSION 209

/* Names in provider_specific_attr. A feature is there if its value is "TRUE". */
#define DAT_IB_ATTR_COUNTERS "DAT_COUNTERS"
#define DAT_IB_ATTR_FETCH_AND_ADD "DAT_IB_FETCH_AND_ADD"
#define DAT_IB_ATTR_CMP_AND_SWAP "DAT_IB_CMP_AND_SWAP"
#define DAT_IB_ATTR_IMMED_DATA "DAT_IB_IMMED_DATA"
#define DAT_IB_ATTR_UD "DAT_IB_UD"

/* The second argument of dat_extension_op. */
typedef enum dat_ib_op DAT_ENUM_BASE {
  DAT_IB_FETCH_AND_ADD_OP = 0,
  DAT_IB_CMP_AND_SWAP_OP = 1,
  DAT_IB_RDMA_WRITE_IMMED_OP = 2,
  DAT_IB_UD_SEND_OP = 3,
  DAT_IB_QUERY_COUNTERS_OP = 4,
  DAT_IB_PRINT_COUNTERS_OP = 5,
  DAT_IB_COLLECTIVE_CREATE_MEMBER_OP = 6,
  DAT_IB_COLLECTIVE_FREE_MEMBER_OP = 7,
  DAT_IB_COLLECTIVE_CREATE_GROUP_OP = 8,
  DAT_IB_COLLECTIVE_FREE_GROUP_OP = 9,
  DAT_IB_COLLECTIVE_SET_CLOCK_OP = 10,
  DAT_IB_COLLECTIVE_READ_CLOCK_OP = 11,
  DAT_IB_COLLECTIVE_SCATTER_OP = 12,
  DAT_IB_COLLECTIVE_SCATTERV_OP = 13,
  DAT_IB_COLLECTIVE_GATHER_OP = 14,
  DAT_IB_COLLECTIVE_GATHERV_OP = 15,
  DAT_IB_COLLECTIVE_ALLGATHER_OP = 16,
  DAT_IB_COLLECTIVE_ALLGATHERV_OP = 17,
  DAT_IB_COLLECTIVE_ALLTOALL_OP = 18,
  DAT_IB_COLLECTIVE_ALLTOALLV_OP = 19,
  DAT_IB_COLLECTIVE_REDUCE_OP = 20,
  DAT_IB_COLLECTIVE_ALLREDUCE_OP = 21,
  DAT_IB_COLLECTIVE_REDUCE_SCATTER_OP = 22,
  DAT_IB_COLLECTIVE_SCAN_OP = 23,
  DAT_IB_COLLECTIVE_BROADCAST_OP = 24,
  DAT_IB_COLLECTIVE_BARRIER_OP = 25,
  DAT_IB_START_COUNTERS_OP = 26,
  DAT_IB_STOP_COUNTERS_OP = 27,
  DAT_IB_UD_CM_FREE_OP = 28,
  DAT_IB_UD_AH_FREE_OP = 29,
  DAT_IB_OPEN_QUERY_OP = 0x1000,
  DAT_IB_CLOSE_QUERY_OP = 0x2000
} DAT_IB_OP;

/* Further values for the enums of <dat2/udat.h>. */
typedef enum dat_ib_event_number DAT_ENUM_BASE {
  DAT_IB_DTO_EVENT = 0x40000,
  DAT_IB_UD_CONNECTION_REQUEST_EVENT = 0x40001,
  DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED = 0x40002,
  DAT_IB_UD_CONNECTION_REJECT_EVENT = 0x40003,
  DAT_IB_UD_CONNECTION_ERROR_EVENT = 0x40004,
  DAT_IB_COLLECTIVE_EVENT = 0x40005
} DAT_IB_EVENT_NUMBER;

typedef enum dat_ib_return DAT_ENUM_BASE {
  DAT_IB_ERR = 0x10000000,
  DAT_IB_COLLECTIVE_ERR = 0x10000001
} DAT_IB_RETURN;

typedef enum dat_ib_dtos DAT_ENUM_BASE {
  DAT_IB_DTO_RDMA_WRITE_IMMED = 8,
  DAT_IB_DTO_RECV_IMMED = 9,
  DAT_IB_DTO_FETCH_ADD = 10,
  DAT_IB_DTO_CMP_SWAP = 11,
  DAT_IB_DTO_RECV_MSG_IMMED = 12,
  DAT_IB_DTO_SEND_UD = 13,
  DAT_IB_DTO_RECV_UD = 14,
  DAT_IB_DTO_RECV_UD_IMMED = 15,
  DAT_IB_DTO_COLLECTIVES = 16
} DAT_IB_DTOS;

typedef enum dat_ib_handle_type DAT_ENUM_BASE {
  DAT_IB_HANDLE_TYPE_EXT = 12,
  DAT_IB_HANDLE_TYPE_COLLECTIVE = 13
} DAT_IB_HANDLE_TYPE;

typedef enum dat_ib_evd_extension_flags DAT_ENUM_BASE {
  DAT_IB_EVD_EXTENSION_FLAG = 512
} DAT_IB_EVD_EXTENSION_FLAGS;

typedef enum dat_ib_mem_priv_flags DAT_ENUM_BASE {
  DAT_IB_MEM_PRIV_REMOTE_ATOMIC = 64
} DAT_IB_MEM_PRIV_FLAGS;

typedef enum dat_ib_service_type DAT_ENUM_BASE { DAT_IB_SERVICE_TYPE_UD = 1 } DAT_IB_SERVICE_TYPE;

/* ---- Events ---------------------------------------------------------------------------------- */

/* What an event of the extension is about. */
typedef enum dat_ib_ext_type DAT_ENUM_BASE {
  DAT_IB_FETCH_AND_ADD = 0,
  DAT_IB_CMP_AND_SWAP = 1,
  DAT_IB_RDMA_WRITE_IMMED = 2,
  DAT_IB_RDMA_WRITE_IMMED_DATA = 3,
  DAT_IB_RECV_IMMED_DATA = 4,
  DAT_IB_UD_CONNECT_REQUEST = 5,
  DAT_IB_UD_REMOTE_AH = 6,
  DAT_IB_UD_PASSIVE_REMOTE_AH = 7,
  DAT_IB_UD_SEND = 8,
  DAT_IB_UD_RECV = 9,
  DAT_IB_UD_CONNECT_REJECT = 10,
  DAT_IB_UD_CONNECT_ERROR = 11,
  DAT_IB_COLLECTIVE_CREATE_STATUS = 12,
  DAT_IB_COLLECTIVE_CREATE_DATA = 13,
  DAT_IB_COLLECTIVE_CLOCK_SET_STATUS = 14,
  DAT_IB_COLLECTIVE_SCATTER_STATUS = 15,
  DAT_IB_COLLECTIVE_SCATTERV_STATUS = 16,
  DAT_IB_COLLECTIVE_GATHER_STATUS = 17,
  DAT_IB_COLLECTIVE_GATHERV_STATUS = 18,
  DAT_IB_COLLECTIVE_ALLGATHER_STATUS = 19,
  DAT_IB_COLLECTIVE_ALLGATHERV_STATUS = 20,
  DAT_IB_COLLECTIVE_ALLTOALL_STATUS = 21,
  DAT_IB_COLLECTIVE_ALLTOALLV_STATUS = 22,
  DAT_IB_COLLECTIVE_REDUCE_STATUS = 23,
  DAT_IB_COLLECTIVE_ALLREDUCE_STATUS = 24,
  DAT_IB_COLLECTIVE_REDUCE_SCATTER_STATUS = 25,
  DAT_IB_COLLECTIVE_SCAN_STATUS = 26,
  DAT_IB_COLLECTIVE_BROADCAST_STATUS = 27,
  DAT_IB_COLLECTIVE_BARRIER_STATUS = 28
} DAT_IB_EXT_TYPE;

typedef enum dat_ib_status DAT_ENUM_BASE {
  DAT_OP_SUCCESS = 0,
  DAT_IB_OP_ERR = 1,
  DAT_IB_COLL_COMP_ERR = 2
} DAT_IB_STATUS;

/* Names a remote datagram endpoint. Programs copy it by value. */
typedef struct dat_ib_addr_handle {
  struct ibv_ah* ah;
  DAT_UINT32 qpn;
  DAT_SOCK_ADDR6 ia_addr;
} DAT_IB_ADDR_HANDLE;

typedef struct dat_ib_immed_data {
  DAT_UINT32 data;
} DAT_IB_IMMED_DATA;

typedef struct dat_ib_collective_event_data {
  DAT_HANDLE handle;
  DAT_CONTEXT context;
} DAT_IB_COLLECTIVE_EVENT_DATA;

/* What event_extension_data holds. */
typedef struct dat_ib_extension_event_data {
  DAT_IB_EXT_TYPE type;
  DAT_IB_STATUS status;
  union {
    DAT_IB_IMMED_DATA immed;
  } val;
  DAT_C_EXTENSION union {
    DAT_IB_ADDR_HANDLE remote_ah;
    DAT_IB_COLLECTIVE_EVENT_DATA coll;
  };
  DAT_CONTEXT context;
} DAT_IB_EXTENSION_EVENT_DATA;

/* Names the type of a result, which may be the extension's own. */
static __inline__ DAT_RETURN dat_strerror_extension(IN DAT_IB_RETURN value,
                                                    OUT const char** message) {
  const char* subtype;
  if (!message || DAT_GET_TYPE(value) != (DAT_UINT32)DAT_IB_ERR) {
    return dat_strerror((DAT_RETURN)value, message, &subtype);
  }
  *message = "DAT_IB_ERR";
  return DAT_SUCCESS;
}

/* Names the status of an event. */
static __inline__ DAT_RETURN dat_strerror_ext_status(IN DAT_IB_STATUS value,
                                                     OUT const char** message) {
  if (!message) return DAT_INVALID_PARAMETER;
  *message = value == DAT_OP_SUCCESS  ? " "
             : value == DAT_IB_OP_ERR ? "DAT_IB_OP_ERR"
                                      : "unknown extension status";
  return value == DAT_OP_SUCCESS || value == DAT_IB_OP_ERR ? DAT_SUCCESS : DAT_INVALID_PARAMETER;
}

/* ---- Adapters -------------------------------------------------------------------------------- */

/* Gives an adapter's attributes by its name. What they point to lasts until the close. */
#define dat_ib_open_query(name, query_handle, ia_attr_mask, ia_attr, provider_attr_mask,    \
                          provider_attr)                                                    \
  dat_extension_op(DAT_HANDLE_NULL, DAT_IB_OPEN_QUERY_OP, name, query_handle, ia_attr_mask, \
                   ia_attr, provider_attr_mask, provider_attr)
#define dat_ib_close_query(query_handle) dat_extension_op(query_handle, DAT_IB_CLOSE_QUERY_OP)

/* ---- Data transfer --------------------------------------------------------------------------- */

/* Operands are DAT_UINT64: nothing converts a variadic argument. */
#define dat_ib_post_fetch_and_add(ep_handle, add_value, local_iov, user_cookie, remote_iov, \
                                  completion_flags)                                         \
  dat_extension_op(ep_handle, DAT_IB_FETCH_AND_ADD_OP, add_value, local_iov, user_cookie,   \
                   remote_iov, completion_flags)
#define dat_ib_post_cmp_and_swap(ep_handle, compare_value, swap_value, local_iov, user_cookie, \
                                 remote_iov, completion_flags)                                 \
  dat_extension_op(ep_handle, DAT_IB_CMP_AND_SWAP_OP, compare_value, swap_value, local_iov,    \
                   user_cookie, remote_iov, completion_flags)

/* An RDMA write that also completes a receive of the peer, with 32 bits of data. */
#define dat_ib_post_rdma_write_immed(ep_handle, num_segments, local_iov, user_cookie, remote_iov, \
                                     immediate, completion_flags)                                 \
  dat_extension_op(ep_handle, DAT_IB_RDMA_WRITE_IMMED_OP, num_segments, local_iov, user_cookie,   \
                   remote_iov, immediate, completion_flags)

/* Unreliable datagrams. */
#define dat_ib_post_send_ud(ep_handle, num_segments, local_iov, remote_ah, user_cookie,           \
                            completion_flags)                                                     \
  dat_extension_op(ep_handle, DAT_IB_UD_SEND_OP, num_segments, local_iov, remote_ah, user_cookie, \
                   completion_flags)
#define dat_ib_post_recv_ud dat_ep_post_recv
#define dat_ib_ud_cm_free(ep_handle, context) \
  dat_extension_op(ep_handle, DAT_IB_UD_CM_FREE_OP, context)
#define dat_ib_ud_ah_free(ep_handle, remote_ah) \
  dat_extension_op(ep_handle, DAT_IB_UD_AH_FREE_OP, remote_ah)

/* ---- Counters -------------------------------------------------------------------------------- */

typedef enum dat_ia_counters DAT_ENUM_BASE {
  DCNT_IA_PZ_CREATE = 0,
  DCNT_IA_PZ_FREE = 1,
  DCNT_IA_LMR_CREATE = 2,
  DCNT_IA_LMR_FREE = 3,
  DCNT_IA_RMR_CREATE = 4,
  DCNT_IA_RMR_FREE = 5,
  DCNT_IA_PSP_CREATE = 6,
  DCNT_IA_PSP_CREATE_ANY = 7,
  DCNT_IA_PSP_FREE = 8,
  DCNT_IA_RSP_CREATE = 9,
  DCNT_IA_RSP_FREE = 10,
  DCNT_IA_EVD_CREATE = 11,
  DCNT_IA_EVD_FREE = 12,
  DCNT_IA_EP_CREATE = 13,
  DCNT_IA_EP_FREE = 14,
  DCNT_IA_SRQ_CREATE = 15,
  DCNT_IA_SRQ_FREE = 16,
  DCNT_IA_SP_CR = 17,
  DCNT_IA_SP_CR_ACCEPTED = 18,
  DCNT_IA_SP_CR_REJECTED = 19,
  DCNT_IA_MEM_ALLOC = 20,
  DCNT_IA_MEM_ALLOC_DATA = 21,
  DCNT_IA_MEM_FREE = 22,
  DCNT_IA_ASYNC_ERROR = 23,
  DCNT_IA_ASYNC_QP_ERROR = 24,
  DCNT_IA_ASYNC_CQ_ERROR = 25,
  DCNT_IA_CM_LISTEN = 26,
  DCNT_IA_CM_REQ_TX = 27,
  DCNT_IA_CM_REQ_RX = 28,
  DCNT_IA_CM_REP_TX = 29,
  DCNT_IA_CM_REP_RX = 30,
  DCNT_IA_CM_RTU_TX = 31,
  DCNT_IA_CM_RTU_RX = 32,
  DCNT_IA_CM_USER_REJ_TX = 33,
  DCNT_IA_CM_USER_REJ_RX = 34,
  DCNT_IA_CM_ACTIVE_EST = 35,
  DCNT_IA_CM_PASSIVE_EST = 36,
  DCNT_IA_CM_AH_REQ_TX = 37,
  DCNT_IA_CM_AH_REQ_RX = 38,
  DCNT_IA_CM_AH_RESOLVED = 39,
  DCNT_IA_CM_DREQ_TX = 40,
  DCNT_IA_CM_DREQ_RX = 41,
  DCNT_IA_CM_DREP_TX = 42,
  DCNT_IA_CM_DREP_RX = 43,
  DCNT_IA_CM_MRA_TX = 44,
  DCNT_IA_CM_MRA_RX = 45,
  DCNT_IA_CM_REQ_FULLQ_POLL = 46,
  DCNT_IA_CM_ERR = 47,
  DCNT_IA_CM_ERR_REQ_FULLQ = 48,
  DCNT_IA_CM_ERR_REQ_DUP = 49,
  DCNT_IA_CM_ERR_REQ_RETRY = 50,
  DCNT_IA_CM_ERR_REP_DUP = 51,
  DCNT_IA_CM_ERR_REP_RETRY = 52,
  DCNT_IA_CM_ERR_RTU_DUP = 53,
  DCNT_IA_CM_ERR_RTU_RETRY = 54,
  DCNT_IA_CM_ERR_REFUSED = 55,
  DCNT_IA_CM_ERR_RESET = 56,
  DCNT_IA_CM_ERR_TIMEOUT = 57,
  DCNT_IA_CM_ERR_REJ_TX = 58,
  DCNT_IA_CM_ERR_REJ_RX = 59,
  DCNT_IA_CM_ERR_DREQ_DUP = 60,
  DCNT_IA_CM_ERR_DREQ_RETRY = 61,
  DCNT_IA_CM_ERR_DREP_DUP = 62,
  DCNT_IA_CM_ERR_DREP_RETRY = 63,
  DCNT_IA_CM_ERR_MRA_DUP = 64,
  DCNT_IA_CM_ERR_MRA_RETRY = 65,
  DCNT_IA_CM_ERR_UNEXPECTED = 66,
  DCNT_IA_LNK_ERR_RCV = 67,
  DCNT_IA_LNK_ERR_RCV_REM_PHYS = 68,
  DCNT_IA_LNK_ERR_RCV_CONSTRAINT = 69,
  DCNT_IA_LNK_ERR_XMT_DISCARDS = 70,
  DCNT_IA_LNK_ERR_XMT_CONTRAINT = 71,
  DCNT_IA_LNK_ERR_INTEGRITY = 72,
  DCNT_IA_LNK_ERR_EXC_BUF_OVERRUN = 73,
  DCNT_IA_LNK_WARN_RCV_SW_RELAY = 74,
  DCNT_IA_LNK_WARN_XMT_WAIT = 75,
  DCNT_IA_DIAG_ERR_RQ_RAE = 76,
  DCNT_IA_DIAG_ERR_RQ_OOS = 77,
  DCNT_IA_DIAG_ERR_RQ_RIRE = 78,
  DCNT_IA_DIAG_ERR_RQ_UDSDPRD = 79,
  DCNT_IA_DIAG_ERR_SQ_RAE = 80,
  DCNT_IA_DIAG_ERR_SQ_OOS = 81,
  DCNT_IA_DIAG_ERR_SQ_RIRE = 82,
  DCNT_IA_DIAG_ERR_SQ_RREE = 83,
  DCNT_IA_DIAG_ERR_SQ_TREE = 84,
  DCNT_IA_ALL_COUNTERS = 85
} DAT_IA_COUNTERS;

typedef enum dat_ep_counters DAT_ENUM_BASE {
  DCNT_EP_CONNECT = 0,
  DCNT_EP_DISCONNECT = 1,
  DCNT_EP_POST_SEND = 2,
  DCNT_EP_POST_SEND_DATA = 3,
  DCNT_EP_POST_SEND_UD = 4,
  DCNT_EP_POST_SEND_UD_DATA = 5,
  DCNT_EP_POST_RECV = 6,
  DCNT_EP_POST_RECV_DATA = 7,
  DCNT_EP_POST_WRITE = 8,
  DCNT_EP_POST_WRITE_DATA = 9,
  DCNT_EP_POST_WRITE_IMM = 10,
  DCNT_EP_POST_WRITE_IMM_DATA = 11,
  DCNT_EP_POST_READ = 12,
  DCNT_EP_POST_READ_DATA = 13,
  DCNT_EP_POST_CMP_SWAP = 14,
  DCNT_EP_POST_FETCH_ADD = 15,
  DCNT_EP_RECV = 16,
  DCNT_EP_RECV_DATA = 17,
  DCNT_EP_RECV_UD = 18,
  DCNT_EP_RECV_UD_DATA = 19,
  DCNT_EP_RECV_IMM = 20,
  DCNT_EP_RECV_IMM_DATA = 21,
  DCNT_EP_RECV_RDMA_IMM = 22,
  DCNT_EP_RECV_RDMA_IMM_DATA = 23,
  DCNT_EP_ALL_COUNTERS = 24
} DAT_EP_COUNTERS;

typedef enum dat_evd_counters DAT_ENUM_BASE {
  DCNT_EVD_WAIT = 0,
  DCNT_EVD_WAIT_BLOCKED = 1,
  DCNT_EVD_WAIT_NOTIFY = 2,
  DCNT_EVD_DEQUEUE = 3,
  DCNT_EVD_DEQUEUE_FOUND = 4,
  DCNT_EVD_DEQUEUE_NOT_FOUND = 5,
  DCNT_EVD_DEQUEUE_POLL = 6,
  DCNT_EVD_DEQUEUE_POLL_FOUND = 7,
  DCNT_EVD_CONN_CALLBACK = 8,
  DCNT_EVD_DTO_CALLBACK = 9,
  DCNT_EVD_ALL_COUNTERS = 10
} DAT_EVD_COUNTERS;

typedef enum dat_ia_counter_type DAT_ENUM_BASE {
  DCNT_IA_CM = 0,
  DCNT_IA_LNK = 1,
  DCNT_IA_DIAG = 2
} DAT_IA_COUNTER_TYPE;

#define dat_ib_query_counters(handle, counter, values, reset) \
  dat_extension_op(handle, DAT_IB_QUERY_COUNTERS_OP, counter, values, reset)
#define dat_ib_print_counters(handle, counter, reset) \
  dat_extension_op(handle, DAT_IB_PRINT_COUNTERS_OP, counter, reset)
#define dat_ib_start_counter(handle, type) dat_extension_op(handle, DAT_IB_START_COUNTERS_OP, type)
#define dat_ib_stop_counter(handle, type) dat_extension_op(handle, DAT_IB_STOP_COUNTERS_OP, type)

/* Other names for the same. */
#define DAT_ATTR_COUNTERS DAT_IB_ATTR_COUNTERS
#define DAT_QUERY_COUNTERS_OP DAT_IB_QUERY_COUNTERS_OP
#define DAT_PRINT_COUNTERS_OP DAT_IB_PRINT_COUNTERS_OP
#define dat_query_counters dat_ib_query_counters
#define dat_print_counters dat_ib_print_counters

/* ---- Collectives ----------------------------------------------------------------------------- */

/* Names in provider_specific_attr. */
#define DAT_IB_COLL_SET_CLOCK "DAT_COLL_SET_CLOCK"
#define DAT_IB_COLL_READ_CLOCK "DAT_COLL_READ_CLOCK"
#define DAT_IB_COLL_BROADCAST "DAT_COLL_BROADCAST"
#define DAT_IB_COLL_BARRIER "DAT_COLL_BARRIER"
#define DAT_IB_COLL_SCATTER "DAT_COLL_SCATTER"
#define DAT_IB_COLL_SCATTERV "DAT_COLL_SCATTERV"
#define DAT_IB_COLL_GATHER "DAT_COLL_GATHER"
#define DAT_IB_COLL_GATHERV "DAT_COLL_GATHERV"
#define DAT_IB_COLL_ALLGATHER "DAT_COLL_ALLGATHER"
#define DAT_IB_COLL_ALLGATHERV "DAT_COLL_ALLGATHERV"
#define DAT_IB_COLL_ALLTOALL "DAT_COLL_ALLTOALL"
#define DAT_IB_COLL_ALLTOALLV "DAT_COLL_ALLTOALLV"
#define DAT_IB_COLL_REDUCE "DAT_COLL_REDUCE"
#define DAT_IB_COLL_ALLREDUCE "DAT_COLL_ALLREDUCE"
#define DAT_IB_COLL_REDUCE_SCATTER "DAT_COLL_REDUCE_SCATTER"
#define DAT_IB_COLL_SCAN "DAT_COLL_SCAN"

typedef void* DAT_IB_COLLECTIVE_HANDLE;
typedef void* DAT_IB_COLLECTIVE_MEMBER;
typedef unsigned int DAT_IB_COLLECTIVE_RANK;
typedef unsigned int DAT_IB_COLLECTIVE_ID;

typedef struct dat_ib_collective_group {
  int local_size;
  int local_rank;
  int* local_ranks;
  int external_size;
  int external_rank;
  int* external_ranks;
  int* intranode_table;
  int* internode_table;
  int is_comm_world;
} DAT_IB_COLLECTIVE_GROUP;

typedef enum dat_ib_collective_data_type DAT_ENUM_BASE {
  DAT_IB_COLLECTIVE_TYPE_INT8 = 0,
  DAT_IB_COLLECTIVE_TYPE_UINT8 = 1,
  DAT_IB_COLLECTIVE_TYPE_INT16 = 2,
  DAT_IB_COLLECTIVE_TYPE_UINT16 = 3,
  DAT_IB_COLLECTIVE_TYPE_INT32 = 4,
  DAT_IB_COLLECTIVE_TYPE_UINT32 = 5,
  DAT_IB_COLLECTIVE_TYPE_INT64 = 6,
  DAT_IB_COLLECTIVE_TYPE_UINT64 = 7,
  DAT_IB_COLLECTIVE_TYPE_FLOAT = 8,
  DAT_IB_COLLECTIVE_TYPE_DOUBLE = 9,
  DAT_IB_COLLECTIVE_TYPE_LONG_DOUBLE = 10,
  DAT_IB_COLLECTIVE_TYPE_SHORT_INT = 11,
  DAT_IB_COLLECTIVE_TYPE_2INT = 12,
  DAT_IB_COLLECTIVE_TYPE_FLOAT_INT = 13,
  DAT_IB_COLLECTIVE_TYPE_LONG_INT = 14,
  DAT_IB_COLLECTIVE_TYPE_DOUBLE_INT = 15
} DAT_IB_COLLECTIVE_DATA_TYPE;

typedef enum dat_ib_collective_reduce_data_op DAT_ENUM_BASE {
  DAT_IB_COLLECTIVE_REDUCE_OP_MAX = 0,
  DAT_IB_COLLECTIVE_REDUCE_OP_MIN = 1,
  DAT_IB_COLLECTIVE_REDUCE_OP_SUM = 2,
  DAT_IB_COLLECTIVE_REDUCE_OP_PROD = 3,
  DAT_IB_COLLECTIVE_REDUCE_OP_LAND = 4,
  DAT_IB_COLLECTIVE_REDUCE_OP_BAND = 5,
  DAT_IB_COLLECTIVE_REDUCE_OP_LOR = 6,
  DAT_IB_COLLECTIVE_REDUCE_OP_BOR = 7,
  DAT_IB_COLLECTIVE_REDUCE_OP_LXOR = 8,
  DAT_IB_COLLECTIVE_REDUCE_OP_BXOR = 9,
  DAT_IB_COLLECTIVE_REDUCE_OP_MAXLOC = 10,
  DAT_IB_COLLECTIVE_REDUCE_OP_MINLOC = 11
} DAT_IB_COLLECTIVE_REDUCE_DATA_OP;

#define dat_ib_collective_create_member(ia_handle, progress_func, member, member_size)   \
  dat_extension_op(ia_handle, DAT_IB_COLLECTIVE_CREATE_MEMBER_OP, progress_func, member, \
                   member_size)
#define dat_ib_collective_free_member(ia_handle, member) \
  dat_extension_op(ia_handle, DAT_IB_COLLECTIVE_FREE_MEMBER_OP, member)
#define dat_ib_collective_create_group(members, group_size, self, group_id, group_info, evd, pd, \
                                       user_context)                                             \
  dat_extension_op(evd, DAT_IB_COLLECTIVE_CREATE_GROUP_OP, members, group_size, self, group_id,  \
                   group_info, pd, user_context)
#define dat_ib_collective_free_group(coll_handle) \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_FREE_GROUP_OP)
#define dat_ib_collective_set_clock(coll_handle, clock_value, user_context) \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_SET_CLOCK_OP, clock_value, user_context)
#define dat_ib_collective_read_clock(coll_handle, clock_value) \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_READ_CLOCK_OP, clock_value)
#define dat_ib_collective_scatter(coll_handle, sendbuf, sendsize, recvbuf, recvsize, root, \
                                  user_context, flags)                                     \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_SCATTER_OP, sendbuf, sendsize, recvbuf,  \
                   recvsize, root, user_context, flags)
#define dat_ib_collective_scatterv(coll_handle, sendbuf, sendsizes, displs, recvbuf, recvsize, \
                                   root, user_context, flags)                                  \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_SCATTERV_OP, sendbuf, sendsizes, displs,     \
                   recvbuf, recvsize, root, user_context, flags)
#define dat_ib_collective_gather(coll_handle, sendbuf, sendsize, recvbuf, recvsize, root,          \
                                 user_context, flags)                                              \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_GATHER_OP, sendbuf, sendsize, recvbuf, recvsize, \
                   root, user_context, flags)
#define dat_ib_collective_gatherv(coll_handle, sendbuf, sendsize, recvbufs, recvsizes, displs, \
                                  root, user_context, flags)                                   \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_GATHERV_OP, sendbuf, sendsize, recvbufs,     \
                   recvsizes, displs, root, user_context, flags)
#define dat_ib_collective_allgather(coll_handle, sendbuf, sendsize, recvbuf, recvsize,      \
                                    user_context, flags)                                    \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_ALLGATHER_OP, sendbuf, sendsize, recvbuf, \
                   recvsize, user_context, flags)
#define dat_ib_collective_allgatherv(coll_handle, sendbuf, sendsize, recvbuf, recvsizes, displs, \
                                     user_context, flags)                                        \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_ALLGATHERV_OP, sendbuf, sendsize, recvbuf,     \
                   recvsizes, displs, user_context, flags)
#define dat_ib_collective_alltoall(coll_handle, sendbuf, sendsize, recvbuf, recvsize,      \
                                   user_context, flags)                                    \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_ALLTOALL_OP, sendbuf, sendsize, recvbuf, \
                   recvsize, user_context, flags)
#define dat_ib_collective_alltoallv(coll_handle, sendbuf, sendsizes, senddspls, recvbuf,       \
                                    recvsizes, recvdispls, user_context, flags)                \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_ALLTOALLV_OP, sendbuf, sendsizes, senddspls, \
                   recvbuf, recvsizes, recvdispls, user_context, flags)
#define dat_ib_collective_reduce(coll_handle, sendbuf, sendsize, recvbuf, recvsize, op, type,      \
                                 root, user_context, flags)                                        \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_REDUCE_OP, sendbuf, sendsize, recvbuf, recvsize, \
                   op, type, root, user_context, flags)
#define dat_ib_collective_allreduce(coll_handle, sendbuf, sendsize, recvbuf, recvsize, op, type, \
                                    user_context, flags)                                         \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_ALLREDUCE_OP, sendbuf, sendsize, recvbuf,      \
                   recvsize, op, type, user_context, flags)
#define dat_ib_collective_reduce_scatter(coll_handle, sendbuf, sendsize, recvbuf, recvsizes, op, \
                                         type, user_context, flags)                              \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_REDUCE_SCATTER_OP, sendbuf, sendsize, recvbuf, \
                   recvsizes, op, type, user_context, flags)
#define dat_ib_collective_scan(coll_handle, sendbuf, sendsize, recvbuf, recvsize, op, type,      \
                               user_context, flags)                                              \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_SCAN_OP, sendbuf, sendsize, recvbuf, recvsize, \
                   op, type, user_context, flags)
#define dat_ib_collective_broadcast(coll_handle, buf, size, root, user_context, flags)         \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_BROADCAST_OP, buf, size, root, user_context, \
                   flags)
#define dat_ib_collective_barrier(coll_handle, user_context, flags) \
  dat_extension_op(coll_handle, DAT_IB_COLLECTIVE_BARRIER_OP, user_context, flags)

#endif
