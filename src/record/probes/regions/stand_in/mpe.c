/* A library of MPE's logging calls that logs nothing, for a program to link. The preloaded library can stand in front
 * of this one, which it cannot of a static one. A function that ignores its arguments is defined without them. */
#include <stdatomic.h>

static atomic_int next_event = 600;
static atomic_int next_solo_event = 5000;
static atomic_int stage; /* 1 once begun, and 2 once finished */

#define DEFINE(c_name, fortran_name, parameters, ...) \
    int c_name parameters { return __VA_ARGS__; }     \
    int fortran_name parameters { return __VA_ARGS__; }
#define IGNORE(c_name, fortran_name) DEFINE(c_name, fortran_name, (void), 0)

DEFINE(MPE_Init_log, mpe_init_log_, (void), stage = 1, 0)
DEFINE(MPE_Finish_log, mpe_finish_log_, (void), stage = 2, 0)
DEFINE(MPE_Initialized_logging, mpe_initialized_logging_, (void), stage)
DEFINE(MPE_Log_get_event_number, mpe_log_get_event_number_, (void), next_event++)
DEFINE(MPE_Log_get_state_eventIDs, mpe_log_get_state_eventids_, (int* start, int* end),
       *start = atomic_fetch_add(&next_event, 2), *end = *start + 1, 0)
DEFINE(MPE_Log_get_solo_eventID, mpe_log_get_solo_eventid_, (int* event), *event = next_solo_event++, 0)

IGNORE(MPE_Start_log, mpe_start_log_)
IGNORE(MPE_Stop_log, mpe_stop_log_)
IGNORE(MPE_Log_sync_clocks, mpe_log_sync_clocks_)
IGNORE(MPE_Describe_state, mpe_describe_state_)
IGNORE(MPE_Describe_info_state, mpe_describe_info_state_)
IGNORE(MPE_Describe_comm_state, mpe_describe_comm_state_)
IGNORE(MPE_Describe_event, mpe_describe_event_)
IGNORE(MPE_Describe_info_event, mpe_describe_info_event_)
IGNORE(MPE_Describe_comm_event, mpe_describe_comm_event_)
IGNORE(MPE_Log_event, mpe_log_event_)
IGNORE(MPE_Log_bare_event, mpe_log_bare_event_)
IGNORE(MPE_Log_info_event, mpe_log_info_event_)
IGNORE(MPE_Log_comm_event, mpe_log_comm_event_)
IGNORE(MPE_Log_pack, mpe_log_pack_)
IGNORE(MPE_Log_send, mpe_log_send_)
IGNORE(MPE_Log_receive, mpe_log_receive_)
IGNORE(MPE_Log_comm_send, mpe_log_comm_send_)
IGNORE(MPE_Log_comm_receive, mpe_log_comm_receive_)
