#include "store/format/colour.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>

namespace parscope::format {

std::string css_colour(std::string_view colour) {
    std::string name;
    for (const unsigned char letter : colour.substr(0, colour.find(':')))
        if (letter != ' ') name += static_cast<char>(tolower(letter));
    if (name.starts_with('#')) return name;
    // A grey's number is its brightness in percent. Other colours have shades 1 to 4, which CSS lacks.
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    uint8_t percent = 255;
    std::from_chars(name.data() + digits, name.data() + name.size(), percent);
    name.resize(digits);
    if ((name == "gray" || name == "grey") && percent <= 100)
        return fmt::format("#{0:02x}{0:02x}{0:02x}", (percent * 255 + 49) / 100);
    return name;
}

}  // namespace parscope::format
