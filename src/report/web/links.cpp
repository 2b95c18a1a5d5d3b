#include "report/web/links.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

namespace parscope::web {
namespace {

std::string trimmed(const std::string& text) {
    constexpr const char* blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

bool is_safe_address(const std::string& address) {
    constexpr std::array<std::string_view, 4> schemes = {"http://", "https://", "mailto:", "file://"};
    return std::ranges::any_of(schemes, [&](std::string_view scheme) {
        return address.size() > scheme.size() && strncasecmp(address.c_str(), scheme.data(), scheme.size()) == 0;
    });
}

}  // namespace

// A title and an address may both hold an equals sign.
std::optional<Link> link_in(const std::string& text) {
    if (const std::string all = trimmed(text); is_safe_address(all)) return Link{all, all};
    for (size_t sign = text.find('='); sign != std::string::npos; sign = text.find('=', sign + 1)) {
        const Link link{trimmed(text.substr(0, sign)), trimmed(text.substr(sign + 1))};
        if (is_safe_address(link.address)) return Link{link.title.empty() ? link.address : link.title, link.address};
    }
    return std::nullopt;
}

}  // namespace parscope::web
