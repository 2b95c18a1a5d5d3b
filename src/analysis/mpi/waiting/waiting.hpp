// Why ranks wait: what the passes over the log have found, scaled to the exact counters where the log was thinned.
// docs/architecture.md shows how the files of this folder work together.
#pragma once

#include <functional>

#include "analysis/code/profile.hpp"
#include "analysis/mpi/wait_for_graph.hpp"
#include "analysis/mpi/waiting/arrival.hpp"
#include "analysis/mpi/waiting/file_split.hpp"

namespace parscope::analysis {

const char* name_of(WaitKind kind);

struct ThreadSite {
    const Process* process = nullptr;
    uint32_t thread = 0;
    SiteId site = 0;
    auto operator<=>(const ThreadSite&) const = default;
};

struct SiteWait {
    double wait = 0;  // nanoseconds, like the other times here
    bool is_estimated = false;
    double between_polls = 0;  // the mean, of those that failed
};

// Some of a site's waiting, and what the late rank did meanwhile.
struct Wait {
    ThreadSite waiter;
    WaitKind kind = WaitKind::unknown;
    double time = 0;
    bool is_estimated = false;
    const Process* cause = nullptr;  // at the start of the chain
    std::optional<FunctionId> function;
    bool is_sampled = false;                // else the function is only the one that made the late rank's next MPI call
    SiteId next_site = 0;                   // that call
    const model::Series* on_gpu = nullptr;  // the kernel or transfer that the late rank was itself waiting for
};

// A part of the critical path.
struct PathPart {
    const Process* process = nullptr;
    std::optional<FunctionId> function;
    double time = 0;
    bool is_estimated = false;
};

struct WorldReplay {
    Nanoseconds span = 0;  // from the first MPI_Init to the last MPI_Finalize, on aligned clocks
    std::optional<double> ideal_span;
    std::optional<double> span_without_barriers;  // where there are many, and the log has every call
    bool is_estimated = false;
};

// How a node's clock was set against the first's.
struct ClockFit {
    double offset = 0;  // added, in the middle of the run
    double drift = 0;
    std::optional<double> uncertainty;
    uint64_t bounds = 0;
};

struct Alignment {
    std::vector<Shift> shifts;  // these two by node
    std::vector<ClockFit> fits;
};

// What the log holds of a thread's MPI time in one interval of the run.
struct LoggedTime {
    double time = 0;
    double wait = 0;
    double other = 0;  // in local calls, and those whose waiting cannot be told from their transfer

    void operator+=(const LoggedTime& more) { *this = {time + more.time, wait + more.wait, other + more.other}; }
};

struct Waiting {
    std::map<ThreadSite, SiteWait> sites;  // one that is missing could not be split
    std::vector<Wait> waits;
    std::vector<PathPart> critical_path;
    std::vector<WorldReplay> worlds;
    std::vector<FileSplit> file_calls;
    Alignment clocks;

    std::vector<Nanoseconds> interval_ends;
    std::map<std::pair<const Process*, uint32_t>, std::vector<LoggedTime>> logged;

    schema::LossCounts losses;

    // Of a log that is too long, a reader takes only a part.
    uint64_t events = 0;
    uint64_t unread_events = 0;

    bool is_partial() const { return unread_events != 0; }
    bool is_damaged() const { return losses[schema::Loss::damaged_blocks] != 0; }
    bool is_unread() const { return is_partial() && unread_events >= events; }
};

class Partition;

// `clocks` are those that the same partition has found.
Waiting waiting_of(Partition& partition, Alignment clocks, const Overview& overview,
                   const WaitForGraph& wait_for_graph);

}  // namespace parscope::analysis
