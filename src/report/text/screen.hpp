// Text that is not yet fitted to a terminal, nor to the name by which its run is reached. So it can be stored.
#pragma once

#include <filesystem>
#include <optional>

#include "analysis/table/format.hpp"
#include "analysis/table/table.hpp"

namespace parscope::text {

// One less than a terminal of 24 has, which leaves room for the prompt.
inline constexpr ptrdiff_t screen_lines = 23;

enum class Fit : uint8_t {
    as_is,
    prose,     // each line is wrapped
    numbered,  // likewise, behind its "1. "
    note,      // one faint paragraph
    phases,    // one on each line; as many as fit are shown side by side
    list,      // its last lines are left out where the screen is full
    run_name,  // the run, as a word of a command
    main_list  // a list that gives way after others of its length
};

struct ScreenPart {
    Fit fit = Fit::as_is;
    std::string text;
};
using Screen = std::vector<ScreenPart>;

// In which the parts are written.
inline constexpr table::Style unfitted{.has_colour = true, .width = SIZE_MAX};

std::string fitted(const Screen& screen, const std::filesystem::path& run, table::Style style);

table::Table as_table(const Screen& screen);

// Nothing if it is no screen, or could command a terminal.
std::optional<Screen> screen_in(const table::Table& table);

}  // namespace parscope::text
