// Debug files from the servers that DEBUGINFOD_URLS names, through elfutils' client and its cache.
#pragma once

#include <string>

namespace parscope::symbols {

// The file's path. Empty if there is none, if no server is set, and before `allow_downloads`. For one thread at a time.
std::string download_debug_file(const std::string& build_id);

}  // namespace parscope::symbols
