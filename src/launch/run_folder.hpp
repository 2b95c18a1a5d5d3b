// Makes a run's folder. The ranks of one launch may all try at once, and then share it.
#pragma once

#include "format/folder.hpp"

namespace parscope::launch {

// `wanted`, or if that is empty the first free one of PROGRAM.parscope, PROGRAM.2.parscope and so on.
format::Path claim_run_folder(const format::Path& wanted, const std::string& program, const format::Job& job);

bool belongs_to(const format::Path& folder, const format::Job& job);

}  // namespace parscope::launch
