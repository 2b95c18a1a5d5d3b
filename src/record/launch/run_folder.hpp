// Names a run's folder, and makes it.
#pragma once

#include "store/format/folder.hpp"

namespace parscope::launch {

struct RunName {
    format::Path path;  // unless it is exact, the first free one of PATH.parscope, PATH.2.parscope and so on is taken
    bool is_exact = false;
    std::string label;  // what all names for this job begin with, whatever the program
};

// `wanted`, or if that is empty the program's. In the folder that PARSCOPE_RUNS names, the batch job's number comes
// first.
RunName name_for(const format::Path& wanted, const std::string& program, bool is_rank);

RunName batch_job_name(const format::Path& folder);

format::Path claim_run_folder(const RunName& name, const format::Job& job);

// Whether a process may enter a run that is there. `may_guess` is set once it has found no certain one.
using Admission = std::function<bool(const format::Path& run, const format::Job& its_job, bool may_guess)>;

// The same for the ranks of one launch, which all come at once and get one folder. The job takes that one's key and
// start.
format::Path share_run_folder(const RunName& name, format::Job& job, const Admission& admits);

bool belongs_to(const format::Path& folder, const format::Job& job);

// After the job, on standard error. The second speaks if a collector could not write, or this process.
void tell_removed(const format::Path& run);
void tell_if_unwritten(const format::Path& run, int own_error = 0);

}  // namespace parscope::launch
