// Names and lines from debug files that the reader has, and that the run's nodes had not.
#pragma once

#include "store/model/code.hpp"

namespace parscope::model {

// Returns the binaries that have gained any.
std::vector<uint32_t> add_later_names(Code& code);

}  // namespace parscope::model
