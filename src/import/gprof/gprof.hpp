// Imports gprof's files, each as a rank.
#pragma once

#include "import/gprof/profiled_program.hpp"

namespace parscope::importing {

// Throws if one of `files` was not written by `program`.
void import_gmon_files(ProfiledProgram& program, std::vector<Input> files, RunBuilder& run);

}  // namespace parscope::importing
