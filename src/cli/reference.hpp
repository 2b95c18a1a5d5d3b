// What tables' columns mean, for --describe and for the reference in docs/reference.
#pragma once

#include <optional>
#include <string>

#include "analysis/table/meanings.hpp"

namespace parscope::cli {

extern const table::TableMeaning about_timers;

// Prints it as "text", or its columns as "csv" or "json". Returns the exit status.
int describe(const table::TableMeaning& about, const std::optional<std::string>& format);

}  // namespace parscope::cli
