// Who may read a run. The umask narrows each of these modes.
#pragma once

#include <sys/stat.h>

namespace parscope::format {

// A run tells much about a job, and is often made unasked, so users outside its group get nothing.
inline constexpr mode_t run_folder_mode = 0770;
inline constexpr mode_t run_file_mode = 0660;

}  // namespace parscope::format
