// What is done around each kind of MPI call, and the role that it has in reports.
#pragma once

#include "record/probes/mpi/function.hpp"

namespace parscope::mpi::behaviour {

#define PARSCOPE_BEHAVIOUR(name, its_role) \
    Behaviour name;                        \
    inline constexpr schema::Role name##_role = schema::Role::its_role

// plain.cpp
PARSCOPE_BEHAVIOUR(plain, local);
PARSCOPE_BEHAVIOUR(timer, local);
PARSCOPE_BEHAVIOUR(control, local);
PARSCOPE_BEHAVIOUR(free_type, local);
PARSCOPE_BEHAVIOUR(forget_group, local);

// error_handlers.cpp
PARSCOPE_BEHAVIOUR(make_error_handler, local);

// life_cycle.cpp
PARSCOPE_BEHAVIOUR(init, start_up);
PARSCOPE_BEHAVIOUR(init_session, start_up);
PARSCOPE_BEHAVIOUR(finalize, shut_down);
PARSCOPE_BEHAVIOUR(finalize_session, shut_down);
PARSCOPE_BEHAVIOUR(abort_job, shut_down);

// point_to_point.cpp
PARSCOPE_BEHAVIOUR(send, point_to_point);
PARSCOPE_BEHAVIOUR(receive, point_to_point);
PARSCOPE_BEHAVIOUR(post_send, point_to_point);
PARSCOPE_BEHAVIOUR(post_receive, point_to_point);
PARSCOPE_BEHAVIOUR(prepare_send, point_to_point);
PARSCOPE_BEHAVIOUR(prepare_receive, point_to_point);
PARSCOPE_BEHAVIOUR(send_receive, point_to_point);
PARSCOPE_BEHAVIOUR(partitioned_send, point_to_point);
PARSCOPE_BEHAVIOUR(partitioned_receive, point_to_point);
PARSCOPE_BEHAVIOUR(start, point_to_point);

// probing.cpp
PARSCOPE_BEHAVIOUR(probe, point_to_point);
PARSCOPE_BEHAVIOUR(probe_now, poll);
PARSCOPE_BEHAVIOUR(receive_matched, point_to_point);

// completion.cpp
PARSCOPE_BEHAVIOUR(wait, point_to_point);
PARSCOPE_BEHAVIOUR(wait_all, point_to_point);
PARSCOPE_BEHAVIOUR(wait_any, point_to_point);
PARSCOPE_BEHAVIOUR(wait_some, point_to_point);
PARSCOPE_BEHAVIOUR(test, poll);
PARSCOPE_BEHAVIOUR(test_all, poll);
PARSCOPE_BEHAVIOUR(test_any, poll);
PARSCOPE_BEHAVIOUR(test_some, poll);
PARSCOPE_BEHAVIOUR(test_flag, poll);
PARSCOPE_BEHAVIOUR(cancel, local);
PARSCOPE_BEHAVIOUR(free_request, local);

// collective.cpp
PARSCOPE_BEHAVIOUR(collective, collective);
PARSCOPE_BEHAVIOUR(neighbourhood, collective);
PARSCOPE_BEHAVIOUR(derive_communicator, collective);
PARSCOPE_BEHAVIOUR(make_communicator, collective);
PARSCOPE_BEHAVIOUR(free_communicator, local);

// one_sided.cpp
PARSCOPE_BEHAVIOUR(one_sided, one_sided);
PARSCOPE_BEHAVIOUR(fence, one_sided);
PARSCOPE_BEHAVIOUR(make_window, one_sided);
PARSCOPE_BEHAVIOUR(free_window, one_sided);

// epochs.cpp
PARSCOPE_BEHAVIOUR(lock_window, one_sided);
PARSCOPE_BEHAVIOUR(unlock_window, one_sided);
PARSCOPE_BEHAVIOUR(flush, one_sided);
PARSCOPE_BEHAVIOUR(flush_locally, one_sided);
PARSCOPE_BEHAVIOUR(begin_access, one_sided);
PARSCOPE_BEHAVIOUR(end_access, one_sided);
PARSCOPE_BEHAVIOUR(expose, one_sided);
PARSCOPE_BEHAVIOUR(end_exposure, one_sided);
PARSCOPE_BEHAVIOUR(test_exposure, poll);

// file.cpp
PARSCOPE_BEHAVIOUR(file, file);
PARSCOPE_BEHAVIOUR(collective_file, file);
PARSCOPE_BEHAVIOUR(open_file, file);
PARSCOPE_BEHAVIOUR(close_file, file);

#undef PARSCOPE_BEHAVIOUR

}  // namespace parscope::mpi::behaviour
