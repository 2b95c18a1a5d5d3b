#include "analysis/table/order.hpp"

#include <algorithm>

namespace parscope::table {
namespace {

bool begins_with_digit(std::string_view text) { return text.front() >= '0' && text.front() <= '9'; }

// Without its leading zeros, so that the longer is the greater.
std::string_view take_digits(std::string_view& text) {
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return digits;
}

}  // namespace

bool is_naturally_before(std::string_view a, std::string_view b) {
    std::string_view left = a, right = b;
    while (!left.empty() && !right.empty()) {
        if (begins_with_digit(left) && begins_with_digit(right)) {
            const std::string_view one = take_digits(left), other = take_digits(right);
            if (one != other) return one.size() != other.size() ? one.size() < other.size() : one < other;
        } else if (left.front() != right.front()) {
            return left < right;
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? a < b : left.empty();
}

bool is_before(const Value& a, const Value& b, bool is_descending) {
    if (is_null(a) || is_null(b)) return !is_null(a);
    const Value& first = is_descending ? b : a;
    const Value& second = is_descending ? a : b;
    const auto* one = std::get_if<std::string>(&first);
    const auto* other = std::get_if<std::string>(&second);
    return one != nullptr && other != nullptr ? is_naturally_before(*one, *other) : first < second;
}

}  // namespace parscope::table
