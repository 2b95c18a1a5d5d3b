// Writes JSON straight into text, so that a large table is never held as a document.
#pragma once

#include <optional>

#include "analysis/table/table.hpp"

namespace parscope::table {

// A number that is not finite becomes null, and a byte that is not UTF-8 becomes U+FFFD.
void append_json(std::string& text, const Value& value);

// Text that is JSON already.
struct Json {
    using Members = std::vector<std::pair<std::string, Json>>;

    std::string text = "null";
};

Json json(const Value& value);
Json json(const std::vector<Json>& elements);
Json object(const Json::Members& members);

template <class Integer>
Json whole(Integer number) {
    return {std::to_string(number)};
}

template <class Integer>
Json whole(const std::optional<Integer>& number) {
    return number ? whole(*number) : Json();
}

}  // namespace parscope::table
