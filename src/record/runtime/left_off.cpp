#include "record/runtime/left_off.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "record/channel/settings.hpp"

namespace parscope::runtime {
namespace {

constexpr uint32_t has_been_read = 1U << 31;

// A copy, since the program may clear its environment.
constinit std::atomic<uint32_t> probes_left_off{0};

constexpr uint32_t bit_for(schema::Probe probe) { return 1U << static_cast<int>(probe); }

uint32_t probes_named_in(std::string_view list) {
    uint32_t named = 0;
    while (!list.empty()) {
        const std::string_view name(list.data(), std::min(list.find(','), list.size()));
        for (const schema::ProbeDescription& known : schema::probes)
            if (name == known.name) named |= bit_for(known.probe);
        list.remove_prefix(std::min(name.size() + 1, list.size()));
    }
    return named;
}

}  // namespace

bool is_left_off(schema::Probe probe) {
    if (probes_left_off == 0 && environ != nullptr) {
        const char* const list = getenv(channel::without_variable);
        probes_left_off = has_been_read | (list == nullptr ? 0 : probes_named_in(list));
    }
    return (probes_left_off & bit_for(probe)) != 0;
}

}  // namespace parscope::runtime
