// Taking the text of a symbol apart.
#pragma once

#include <string>
#include <string_view>

namespace parscope::symbols {

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
    const bool has_it = text.starts_with(prefix);
    if (has_it) text.remove_prefix(prefix.size());
    return has_it;
}

inline void replace_each(std::string& text, std::string_view part, std::string_view with) {
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += with.size())
        text.replace(at, part.size(), with);
}

}  // namespace parscope::symbols
