// Finds the function that a person would look at: where a late thread's time differs from the waiter's, and neither
// as general as `main` nor as particular as `memcpy`.
#pragma once

#include <set>

#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

class Culprits {
public:
    Culprits(const model::Code& code, const Profile& profile);

    // Nothing unless the difference is more than chance, and accounts for a good part of the waiting.
    std::optional<FunctionId> by_difference(const PathWeights& late, const PathWeights& waiter, double waited) const;

    // The innermost function of a path that is not the system's.
    FunctionId own_function(PathId path) const;

private:
    // Of two threads' call trees, laid over each other.
    struct Node {
        uint32_t parent = 0;
        FunctionId function = 0;
        uint32_t depth = 0;
        bool is_touched = false;
        double excess = 0;
        double variance = 0;
    };

    uint32_t node_of(PathId path) const;
    void add_paths(const PathWeights& paths, double sign) const;
    uint32_t greatest_node(std::optional<uint32_t> parent) const;
    bool is_system(FunctionId function) const { return is_system_[function]; }
    FunctionId in_python(const std::vector<FunctionId>& path, FunctionId native_choice) const;
    FunctionId choose(const std::vector<FunctionId>& path, const std::vector<double>& excess) const;

    const model::Code& code_;
    const Profile& profile_;
    std::vector<bool> is_system_;  // by function
    std::set<FunctionId> lead_to_mpi_;
    std::map<FunctionId, std::set<FunctionId>> callers_;

    // One tree serves all comparisons, of which there are several for each rank.
    mutable std::vector<Node> tree_{1};
    mutable std::vector<uint32_t> nodes_{0};  // by path
    mutable std::map<std::pair<uint32_t, FunctionId>, uint32_t> children_;
    mutable std::vector<uint32_t> touched_;
};

}  // namespace parscope::analysis
