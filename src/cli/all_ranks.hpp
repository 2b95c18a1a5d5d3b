// `parscope time --all-ranks`. The kernel accounts only for a command's descendants on its own node, so the job is
// measured into a run that is then removed.
#pragma once

#include "cli/commands.hpp"
#include "record/timing/timed_command.hpp"

namespace parscope::cli {

// Every node must see `folder`. If part of the job went unmeasured, there are no sums, and standard error says why.
timing::Account time_all_ranks(const Words& command, const std::string& folder);

}  // namespace parscope::cli
