// The messages of run.proto, and the constants that go with them.
#pragma once

#include <fmt/format.h>

#include "schema/messages.hpp"

namespace parscope::format {

inline constexpr uint64_t default_budget = 400'000;

// The numbers for each cell in ProcessUpdate::growth.
inline constexpr size_t growth_width = 6;

}  // namespace parscope::format

template <class Kind, class Integer>
struct fmt::formatter<parscope::Distinct<Kind, Integer>> : fmt::formatter<Integer> {};
