// Calls that the collector makes on a process's behalf, because they take a descriptor.
//
// In a process with several threads, a descriptor of parscope's could take the number that another thread expects, or
// be closed by it and reused. A table of descriptors of parscope's own is no way out: it begins as a copy of the
// program's, and closing a copy flushes its file, which can swallow a write error.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "schema/units.hpp"

namespace parscope::channel {

inline constexpr uint32_t max_counters = 32;

// Each is for one thread. A result below 0 is a failure.
enum class ProxyTask : uint32_t {
    open_event,  // the data is a SignallingEvent, which takes the place of any earlier one
    close_event,
    read_file,  // the data names a file of /proc/PID/task/TID; it returns its bytes from `number` on, and how many
    examine_program,  // the data is a path; it returns a Loadable
    bound_variable,   // the data is a LinkedFile, and `number` an address in it; it returns VariableBounds
    start_counters,   // the data is the Offset of `number` formulas; it returns a bit for each that is counted
    place_counters,   // the data is a RecordId for each, whose count the collector keeps up
    end_counters,
    find_kokkos,  // the data is a LinkedFile; it returns its list from `number` on, and the length of the whole
};

struct LinkedFile {
    Nanoseconds modified_ns;
    char path[248];
};

// In addresses as linked.
struct VariableBounds {
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
};

// The last came with release 3.4, in which a tool could first decline the fences.
inline constexpr const char* kokkos_functions[] = {
    "_ZN6Kokkos5Tools12Experimental13set_callbacksE25Kokkos_Profiling_EventSet",
    "_ZN6Kokkos5Tools12Experimental13get_callbacksEv",
    "_ZN6Kokkos5Tools12Experimental11pause_toolsEv",
    "_ZN6Kokkos5Tools12Experimental12resume_toolsEv",
    "_ZN6Kokkos5Tools20profileLibraryLoadedEv",
    "_ZN6Kokkos5Tools9parseArgsEiPPc"};

// A file's list of Kokkos's addresses, as linked, has those functions and then its setters: all that set
// callbacks. One that is missing is 0, and so is a setter that another function follows within these bytes.
inline constexpr uint64_t kokkos_setter_room = 16;

struct ProxyCall {
    // Only the collector goes on from `asked` and `abandoned`, but for the caller's going from one to the other.
    enum State : uint32_t { idle, taken, asked, answered, abandoned };

    std::atomic<uint32_t> state;  // a futex
    ProxyTask task;
    int32_t thread;  // as the process knows it
    int64_t number;
    int64_t result;
    char data[256];
};

struct ProxyCalls {
    std::atomic<uint32_t> asked;      // a futex that grows with each; the collector listens once it is not 0
    std::atomic<uint32_t> is_served;  // set when it does
    ProxyCall calls[4];
};

}  // namespace parscope::channel
