// The formats that hold single events: OTF2, and Chrome's and Perfetto's traces.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::exporting {

// Each writes the run's range to `path`, which does not exist yet, and returns sentences that the user should be told,
// such as that the log was thinned. They throw if they cannot write, or the run has no events.
std::vector<std::string> write_otf2(const analysis::Query& query, const std::filesystem::path& path);  // a folder
std::vector<std::string> write_chrome(const analysis::Query& query, const std::filesystem::path& path);
std::vector<std::string> write_perfetto(const analysis::Query& query, const std::filesystem::path& path);

}  // namespace parscope::exporting
