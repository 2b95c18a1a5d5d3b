// Runs a command as GNU time does, and adds nothing to it: no library, variable or descriptor.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/clock/clock.hpp"

namespace parscope::timing {

// The exit status when the fault is not the command's.
inline constexpr int time_failed = 125;

// What a command used. A metric that is missing could not be had.
struct Account {
    using Count = std::optional<int64_t>;

    int exit_code = 0;  // 0 after a signal
    int signal = 0;
    Nanoseconds wall = 0;
    std::optional<Nanoseconds> user_ns, system_ns;
    Count peak_rss_bytes;
    Count major_faults, minor_faults;
    Count voluntary_switches, forced_switches;
    Count disk_read_bytes, disk_written_bytes;

    // Stands for each metric that Linux does not keep, such as swaps and average sizes.
    Count not_kept;

    // As a shell gives it.
    int status() const { return signal != 0 ? 128 + signal : exit_code; }
};

// The unit in which the kernel gives a process's disk traffic.
inline constexpr int64_t block_bytes = 512;

Account time_command(const std::vector<std::string>& command);

}  // namespace parscope::timing
