// The regular expressions that users give, in Perl's syntax, by PCRE2. Unlike std::regex it needs no more stack for a
// longer text, and gives up on a pattern that would backtrack without end.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct pcre2_real_code_8;

namespace parscope {

class Regex {
public:
    enum class Case { sensitive, ignored };

    // The whole match, and then each group, which is absent if it took no part.
    using Groups = std::vector<std::optional<std::string_view>>;

    // Throws an `Error` that holds only the reason.
    explicit Regex(const std::string& pattern, Case letters = Case::sensitive);

    size_t group_count() const;
    std::optional<Groups> search(std::string_view text) const;
    bool is_in(std::string_view text) const { return search(text).has_value(); }

private:
    std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace parscope
