// The waiting of a run, gathered by its causes. The waits that one function causes are due to a blocked partner if that
// was off the CPU there, a serial section if only one rank runs it, and uneven load if the late ranks compute more than
// those that wait. Else the ranks take turns at being late.
#pragma once

#include "analysis/rules.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"

namespace parscope::analysis::rules {

enum class Nature : uint8_t { uneven, serial, in_turn, blocked };

// All the waiting that one function causes, with that of lesser ones on the same late ranks.
struct Delay {
    const Wait* longest = nullptr;
    double time = 0;
    bool is_estimated = false;
    std::map<const Process*, double> waiters;
    std::map<const Process*, double> causes;
    std::map<std::pair<FunctionId, std::string>, double> calls;  // by MPI function and caller
    std::map<WaitKind, double> kinds;
    Nature nature = Nature::uneven;
    const BlockingCall* blocking = nullptr;  // in which the late rank spent most of that function's time
    std::optional<FunctionId> second;        // the greatest of the lesser functions, if it is worth a word
    size_t lesser_ones = 0;

    // The pair of ranks that stands for all, and the part of the run in which their load differs.
    const Process* late = nullptr;
    const Process* waiter = nullptr;
    Range phase;
};

struct Delays {
    std::vector<Delay> notable;
    double pickling = 0;  // the waiting for ranks that pickled, which has a rule of its own
};

const Delays& delays_of(const Evidence& evidence);

// Outside MPI, callees included.
double time_in(const Evidence& evidence, const Process& process, FunctionId function, Range range = {});

// The ranks that have at least a quarter of the greatest time.
std::vector<int> notable(const std::map<const Process*, double>& times);

}  // namespace parscope::analysis::rules
