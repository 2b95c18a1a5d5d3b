// Cuts what a process has counted between two snapshots down to some periods between them. What the log has is counted
// anew from it. The rest is shared out, and so becomes an estimate.
#pragma once

#include "analysis/regions/hierarchy.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {

struct Cut {
    const model::Periods& periods;
    Range loaded;                 // what the counts cover now
    Range around;                 // the periods of all processes
    model::Selection& selection;  // it is told what is no longer exact

    // Then the log is trusted over the counts, which at their edges may be read a moment before or after a snapshot.
    bool has_all_events = false;  // but for those that it says were skipped
    bool has_all_spans = false;

    // Of the time in that range, as far as it was loaded.
    double share_of(Range range) const {
        range = range.within(loaded);
        return range.length() > 0 ? seconds(periods.time_in(range)) / seconds(range.length()) : 0;
    }
};

// For each thread, its selected time in MPI until each call's end.
using MpiHistories = std::map<uint32_t, std::vector<model::RunningTotal>>;

MpiHistories narrow_calls(const Run& run, Process& process, const Cut& cut);

// `selected` are the regions whose calls are the periods, if any. It must come before the threads' histories change.
void narrow_regions(Process& process, const Hierarchy& hierarchy, const Cut& cut, const MpiHistories& in_mpi,
                    const std::set<const model::Series*>& selected);

// All but the regions. `process` is null for a node's. If a function is selected, `blocking` are the calls that it
// makes.
void narrow_series(model::MetricStore& store, const Process* process, const Cut& cut,
                   const std::set<const model::Series*>& blocking = {});

}  // namespace parscope::analysis
