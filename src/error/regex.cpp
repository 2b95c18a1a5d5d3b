#include "error/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "error/error.hpp"

namespace parscope {

Regex::Regex(const std::string& pattern, Case letters) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    const uint32_t options = PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | (letters == Case::ignored ? PCRE2_CASELESS : 0);
    code_.reset(
        pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.c_str()), pattern.size(), options, &error, &offset, nullptr),
        pcre2_code_free);
    if (code_) return;
    std::array<PCRE2_UCHAR, 256> why{};
    pcre2_get_error_message(error, why.data(), why.size());
    throw Error(reinterpret_cast<const char*>(why.data()));
}

size_t Regex::group_count() const {
    uint32_t count = 0;
    pcre2_pattern_info(code_.get(), PCRE2_INFO_CAPTURECOUNT, &count);
    return count;
}

std::optional<Regex::Groups> Regex::search(std::string_view text) const {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
        pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free);
    // Before version 10.40, PCRE2 refuses a null pointer even for an empty text.
    const auto* bytes = reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
    if (pcre2_match(code_.get(), bytes, text.size(), 0, 0, match.get(), nullptr) < 0) return std::nullopt;
    Groups groups(group_count() + 1);
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(match.get());
    for (size_t i = 0; i < groups.size(); i++)
        if (ends[2 * i] != PCRE2_UNSET) groups[i] = text.substr(ends[2 * i], ends[2 * i + 1] - ends[2 * i]);
    return groups;
}

}  // namespace parscope
