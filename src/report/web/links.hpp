// The links that a user adds to the pages: "URL", or "TITLE=URL".
#pragma once

#include <optional>
#include <string>

namespace parscope::web {

struct Link {
    std::string title;
    std::string address;
};

// Nothing unless its scheme is http, https, mailto or file, since others can run code.
std::optional<Link> link_in(const std::string& text);

}  // namespace parscope::web
