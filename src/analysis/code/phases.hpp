// Cuts the call tree into a few parts that do not overlap, each with all that it calls.
//
// At first the whole run is one phase. A phase of over half the time is opened, if the tree branches below it: the
// functions that it calls take its place. Here `run` is opened and `dump` is not, whatever its size.
//
//     main ─ run ┬ dump ─ format ─ sprintf    73%
//                ├ forces                     19%
//                └ neighbours                  8%
#pragma once

#include <set>

#include "analysis/code/profile.hpp"

namespace parscope::analysis {

// Nanoseconds of wall time. Path 0 has the time that no stack accounts for.
using PathTimes = std::map<PathId, double>;

struct Phase {
    FunctionId function = 0;  // 0 for the rest of `within`
    FunctionId within = 0;    // the innermost opened function around it, or 0
    uint32_t binary = 0;      // where there is neither, that of the code
    bool has_stack = true;
    auto operator<=>(const Phase&) const = default;
};

class Phases {
public:
    Phases(const model::Code& code, const Profile& profile, const PathTimes& times);

    Phase of(PathId path) const;

private:
    // A path's functions that can be phases, outermost first.
    struct Chain {
        std::vector<FunctionId> own;  // those of the program and its libraries that have names
        FunctionId call = 0;          // then the function of MPI or of the system that it ends in, if any
        uint32_t binary = 0;
        double time = 0;
    };
    using Times = std::map<FunctionId, double>;

    Chain chain_of(PathId path) const;
    Times callees_of(FunctionId function, const std::set<FunctionId>& opened) const;
    bool open(FunctionId function, double time);
    void follow_dispatch(FunctionId function, double time);

    const model::Code& code_;
    const Profile& profile_;
    std::vector<Chain> chains_;
    double whole_ = 0;
    std::set<FunctionId> opened_;
    std::map<FunctionId, FunctionId> shown_as_;
    std::map<FunctionId, FunctionId> callers_;  // of each phase, the opened one in which it has most of its time
    std::set<FunctionId> small_;
};

}  // namespace parscope::analysis
