// Which ranks have entered a run from inside their launcher. A launch's key cannot tell a rank that comes late from the
// next command of one that has been there, or from a later job to which the launcher gives the same name.
#pragma once

#include "record/channel/launcher.hpp"
#include "store/format/folder.hpp"

namespace parscope::launch {

// What the run of this process's launch has as its job's key.
std::string job_key_of(channel::LaunchKey launch);

// Whether the run is that of this launch, and this rank is new to it. If so, it has now entered. With `may_guess`, a
// run of an unknown launcher is also taken where only the batch job, the size and the time speak for it.
bool attend(const format::Path& run, const format::Job& its_job, channel::LaunchKey launch, bool may_guess);

}  // namespace parscope::launch
