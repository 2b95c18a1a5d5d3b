// How a counter is worked out from the kernel's events. Many of PAPI's presets are sums of several.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "record/channel/perf_event.hpp"

namespace parscope::channel {

struct Formula {
    static constexpr size_t max_terms = 12;

    EventCode terms[max_terms];
    size_t term_count = 0;   // 0 for a counter that was not found
    char postfix[256] = {};  // in PAPI's notation: "N0|N1|4|*|+|" is the first term plus four times the second
};

// Nothing if the formula is malformed.
std::optional<int64_t> evaluate(const char* postfix, std::span<const uint64_t> terms);

}  // namespace parscope::channel
