// gprof's estimate of who spent the time: a function's is shared among its callers by their numbers of calls.
// Functions that call each other in a circle count as one for that, a cycle.
#pragma once

#include <map>

#include "import/builder/builder.hpp"

namespace parscope::importing {

struct CallGraph {
    struct Function {
        Place place;                            // its beginning
        std::map<LocationId, double> own_time;  // nanoseconds, by line
        std::map<uint32_t, uint64_t> callees;   // calls, by place in `functions`
    };

    std::vector<Function> functions;
};

// Gives `thread` the calls, and stacks whose sums for each function and each arc are gprof's. A cycle is a function of
// its own between its callers and its members.
void add_call_graph(const CallGraph& graph, RunBuilder& run, ThreadBuilder thread);

}  // namespace parscope::importing
