#include "error/error.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace parscope {
namespace {

// Edits from one word to the other, without regard to case. Swapping two neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
    const auto same = [&](size_t i, size_t j) {
        return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
    };
    std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); i++) {
        for (size_t j = 0; j <= b.size(); j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            edits[i][j] = std::min(
                {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (same(i - 1, j - 1) ? 0 : 1)});
            if (i > 1 && j > 1 && same(i - 1, j - 2) && same(i - 2, j - 1))
                edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[a.size()][b.size()];
}

}  // namespace

Error system_error(const std::string& what, std::string remedy) {
    return Error(fmt::format("{}: {}", what, std::generic_category().message(errno)), std::move(remedy));
}

std::string nearest_name(std::string_view given, const std::vector<std::string>& names) {
    constexpr size_t longest_typo = 100;
    if (given.size() > longest_typo) return {};
    std::string nearest;
    size_t least = std::max<size_t>(1, (given.size() + 1) / 3) + 1;
    for (const std::string& name : names) {
        if (const size_t edits = edit_distance(given, name); edits < least) {
            least = edits;
            nearest = name;
        }
    }
    if (!nearest.empty() || given.size() < 3) return nearest;
    const auto longer = std::ranges::find_if(names, [&](const std::string& name) { return name.starts_with(given); });
    return longer == names.end() ? std::string() : *longer;
}

Error unknown_name(std::string_view kind, std::string_view given, const std::vector<std::string>& names) {
    const std::string nearest = nearest_name(given, names);
    return Error(fmt::format("there is no {} '{}'", kind, given),
                 nearest.empty() ? fmt::format("Choose from: {}.", fmt::join(names, ", "))
                                 : fmt::format("Did you mean '{}'?", nearest));
}

}  // namespace parscope
