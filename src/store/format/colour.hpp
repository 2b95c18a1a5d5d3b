// The colours that programs give to their regions.
#pragma once

#include <string>

namespace parscope::format {

// From a colour of X11, with or without a pattern as in "light blue:vlines3", to one of CSS.
std::string css_colour(std::string_view colour);

}  // namespace parscope::format
