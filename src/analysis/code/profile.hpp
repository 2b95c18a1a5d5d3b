// The samples of a run, each with its path of functions. The inside of an MPI call is folded into the function that
// the program called, but for the program's own callbacks.
#pragma once

#include "analysis/overview/overview.hpp"
#include "analysis/work_limit.hpp"

namespace parscope::analysis {

using PathId = uint32_t;

// A line of a function, reached by way of its parent. Path 0 is empty.
struct PathStep {
    PathId parent = 0;
    model::Place place;
    bool is_inlined = false;
};

struct Sample {
    Nanoseconds time = 0;
    int64_t weight = 0;
    PathId path = 0;
    SiteId site = 0;       // of the call in progress, or else of the last one
    bool in_call = false;  // other than MPI_Wtime, which is no event
    bool is_whole = false;
    uint32_t count = 1;  // an imported one may stand for any number, or for a part of one
    bool is_off_cpu = false;
    StackId stack = 0;  // which has the addresses that its path lacks
};

// It keeps as many ranks' samples as there is patience for, and reads the others' whenever they are asked for.
class Profile {
public:
    // It keeps none.
    explicit Profile(const Run& run);
    Profile(const Run& run, WorkLimit work_limit);
    Profile(const Profile&) = delete;
    Profile& operator=(const Profile&) = delete;
    ~Profile();

    std::vector<Sample> of(const Process& process, uint32_t thread, Range range = {}) const;

    // The thread's time in calls that block and in file calls, outside MPI, in order. Each has the time of its end, a
    // weight in nanoseconds of wall time, and no site. A call of under 1 ms has only a guess for its time, but the sum
    // on each path is as measured. Workers' waiting for work is left out, and so is time queued for a CPU, which has no
    // stack. It is empty for a run that measured none.
    std::vector<Sample> off_cpu(const Process& process, uint32_t thread, Range range = {}) const;

    // Both, in order. Empty unless the weights are times.
    std::vector<Sample> wall(const Process& process, uint32_t thread, Range range = {}) const;

    // Of a series of schema::BlockingCall. It ends in the function that blocks.
    PathId path_of(const model::Series& blocking_call) const;

    std::optional<Sample> last_of(const Process& process, uint32_t thread) const;
    uint64_t count_of(const Process& process, uint32_t thread) const;

    bool keeps(const Process& process) const { return is_whole || kept_.contains(&process); }
    std::span<const Sample> kept(const Process& process, uint32_t thread) const;

    // Outermost first.
    std::vector<FunctionId> functions_on(PathId path) const;

    PathId path_to(const PathStep& step) const;

    // It grows when samples are read. Those that are kept are on the first `kept_paths`.
    mutable std::deque<PathStep> paths{1};
    size_t kept_paths = 1;

    bool is_whole = false;
    bool weighs_time = true;      // else events of a counter
    uint64_t damaged_blocks = 0;  // of those that are kept

    // For each function, the file that holds most of its sampled lines, and the first of those.
    std::vector<model::Place> definitions;

private:
    class PathFinder;

    std::vector<Sample> read(const Process& process, const model::Thread& thread, Range range, uint64_t& damaged) const;

    const Run& run_;
    std::unique_ptr<PathFinder> finder_;
    std::unordered_map<const Process*, std::map<uint32_t, std::vector<Sample>>> kept_;
};

// The weight and the number of samples on each path.
struct PathWeight {
    int64_t weight = 0;
    int64_t samples = 0;
    int64_t off_cpu = 0;  // which is not in `weight`
};
std::map<PathId, PathWeight> by_path(const std::vector<Sample>& samples);

}  // namespace parscope::analysis
