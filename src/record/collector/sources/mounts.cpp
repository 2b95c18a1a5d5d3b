#include "record/collector/sources/mounts.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <sstream>

namespace parscope::collector {
namespace {

// The kernel writes blanks and backslashes as three octal digits.
std::string without_octal_escapes(const std::string& word) {
    std::string text;
    for (size_t i = 0; i < word.size(); i++) {
        const bool is_escape = word[i] == '\\' && i + 3 < word.size();
        text += is_escape ? static_cast<char>(strtol(word.substr(i + 1, 3).c_str(), nullptr, 8)) : word[i];
        if (is_escape) i += 3;
    }
    return text;
}

// 0 beyond the end.
template <class Number>
Number field_at(std::string_view bytes, size_t offset) {
    Number number = 0;
    if (offset <= bytes.size() && sizeof number <= bytes.size() - offset)
        memcpy(&number, &bytes[offset], sizeof number);
    return number;
}

// `struct lov_user_md_v1` or `_v3` of lustre_user.h.
std::optional<Stripes> plain_stripes(std::string_view layout) {
    const auto magic = field_at<uint32_t>(layout, 0);
    if ((magic != 0x0BD10BD0 && magic != 0x0BD30BD0) || layout.size() < 32) return std::nullopt;
    return Stripes{field_at<uint16_t>(layout, 28), field_at<uint32_t>(layout, 24)};
}

}  // namespace

// A line is: id parent device top path options [tags] - type source options.
std::vector<Mount> parse_mounts(const std::string& text) {
    constexpr ptrdiff_t top_place = 3;
    constexpr ptrdiff_t path_place = 4;
    std::vector<Mount> mounts;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream in(line);
        const std::vector<std::string> words(std::istream_iterator<std::string>(in), {});
        const auto dash = std::ranges::find(words, "-");
        if (dash - words.begin() > path_place && words.end() - dash > 2)
            mounts.push_back({without_octal_escapes(words[path_place]), dash[1], without_octal_escapes(dash[2]),
                              without_octal_escapes(words[top_place]), words.back()});
    }
    return mounts;
}

// A later mount hides an earlier one in the same place.
const Mount* mount_of(const std::vector<Mount>& mounts, std::string_view path) {
    const Mount* found = nullptr;
    for (const Mount& mount : mounts) {
        const size_t size = mount.path.size();
        const bool holds = path.starts_with(mount.path) && (size == 1 || path.size() == size || path[size] == '/');
        if (holds && (found == nullptr || size >= found->path.size())) found = &mount;
    }
    return found;
}

// A progressive layout is a `struct lov_comp_md_v1`, followed by a `struct lov_comp_md_entry_v1` for each part.
std::optional<Stripes> parse_stripes(std::string_view attribute) {
    constexpr size_t head_size = 32;
    constexpr size_t part_size = 48;
    constexpr uint32_t is_in_use = 0x10;
    if (field_at<uint32_t>(attribute, 0) != 0x0BD60BD0) return plain_stripes(attribute);
    std::optional<Stripes> widest;
    for (size_t i = 0, parts = field_at<uint16_t>(attribute, 14); i < parts; i++) {
        const size_t part = head_size + i * part_size;
        const auto offset = field_at<uint32_t>(attribute, part + 24);
        if ((field_at<uint32_t>(attribute, part + 4) & is_in_use) == 0 || offset > attribute.size()) continue;
        const std::optional<Stripes> stripes = plain_stripes(attribute.substr(offset));
        if (stripes && (!widest || stripes->count >= widest->count)) widest = stripes;
    }
    return widest;
}

}  // namespace parscope::collector
