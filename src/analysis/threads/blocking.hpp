// What the tables, the profile and the screens have in common about the calls in which threads blocked.
#pragma once

#include "analysis/code/names.hpp"
#include "schema/blocking.hpp"

namespace parscope::analysis {

using BlockingCall = model::Row<schema::BlockingCall>;

// Within the run's range, with the calls that were in progress at either end.
Nanoseconds blocked_time(const Process& process, const BlockingCall& call);

// The part of that in which no other thread of the process was busy.
Nanoseconds uncovered_time(const Process& process, const BlockingCall& call);

// Whether it was made in the time that the bars divide.
inline bool is_in_span(const Process& process, const BlockingCall& call) {
    return !process.facts.mpi || call.is_with_mpi;
}

// A worker waits for work, as a pool's threads and MPI's own are meant to.
bool is_idle_worker(const Process& process, const BlockingCall& call);

// The innermost place on a path that is not the system's and has a name, or else the nearest to that. It may be empty.
model::Place own_caller(const model::Code& code, const Profile& profile, PathId path);

// Its function's name, or "pw.x code" for one that has none.
std::string caller_words(const model::Code& code, const model::Place& caller);

// "slept in usleep", "was blocked in flock" and the like.
std::string blocked_words(const BlockingCall& call);

// The call that the thread is in at the end of the range, or null.
const BlockingCall* call_in_progress(const Process& process, uint32_t thread);

}  // namespace parscope::analysis
