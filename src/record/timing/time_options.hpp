// The command line of `parscope time`, which is GNU time's: letters may be joined, and long names cut short.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace parscope::timing {

struct TimeOptions {
    enum class Wish { timing, help, version };

    Wish wish = Wish::timing;
    std::vector<std::string> command;
    std::string format;
    bool tells_of_failure = true;
    std::optional<std::string> output;
    bool appends = false;
    std::optional<std::string> all_ranks;  // a folder that every node sees
};

TimeOptions time_options(const std::vector<std::string>& words);

}  // namespace parscope::timing
