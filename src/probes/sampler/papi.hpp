// The little of PAPI that counting needs. The library is loaded on demand, and is used by one thread at a time.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

#include "probes/sampler/perf_event.hpp"

namespace parscope::sampler::papi {

// `initialise` opens files, and `load` takes the loader's lock, so they may be for different threads.
bool load();
bool initialise();

// A set of counters for one thread of this process.
std::optional<int> make_set(pid_t thread);
bool add(int set, const char* name);
bool start(int set);
bool read(int set, long long* values);
void destroy(int set);

// The kernel's event for a counter, unless it is derived from several.
bool find_event(const char* name, EventCode& code);

}  // namespace parscope::sampler::papi
