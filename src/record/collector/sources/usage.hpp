// What a process has used, as the reading `usage` keeps it.
#pragma once

#include "record/channel/form.hpp"

namespace parscope::collector {

// `node_peak` is when the node's processes together held most, of the times at which this one ran.
// clang-format off
#define FIGURES(X) \
    X(moment, read) X(duration, user) X(duration, system) X(count, minor_faults) X(count, major_faults) \
    X(count, voluntary_switches) X(count, forced_switches) X(count, disk_read_bytes) X(count, disk_written_bytes) \
    X(count, tcp_sent_bytes) X(level, resident) X(level, peak_resident) X(level, peak_address_space) \
    X(level, peak_data) X(level, swapped) X(level, library_code) X(moment, node_peak) X(level, resident_at_node_peak)
// clang-format on
PARSCOPE_FORM(UsageFigures, "usage", "", "", history, FIGURES);
#undef FIGURES

}  // namespace parscope::collector
