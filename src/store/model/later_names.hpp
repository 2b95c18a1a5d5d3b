// Names and lines that the reader finds, and that the run's nodes had no time or no debug files for.
#pragma once

#include "store/model/code.hpp"

namespace parscope::model {

// For the locations that no collector has named, from those of their binaries that are here as they were.
void add_missing_names(Code& code);

// From debug files. Returns the binaries that have gained any.
std::vector<uint32_t> add_later_names(Code& code);

}  // namespace parscope::model
