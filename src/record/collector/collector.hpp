// The one process on each node that moves what a job's processes count into the run.
#pragma once

#include "store/format/folder.hpp"

namespace parscope::collector {

// What names a job's collectors.
std::string rendezvous_key(const format::Job& job, const format::Path& run);

// Serves the socket that the process was started with, until the node's part of the job is over.
void collect(const std::filesystem::path& folder);

}  // namespace parscope::collector
