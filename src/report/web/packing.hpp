// How data travels to the pages. All of it is compressed and then spelled in base 64, so that no text of the program's
// is ever part of a script or of the HTML.
#pragma once

#include <optional>

#include "analysis/table/table.hpp"

namespace parscope::pages {

// Text that is JSON already.
struct Json {
    using Members = std::vector<std::pair<std::string, Json>>;

    std::string text = "null";
};

Json json(const table::Value& value);
Json json(const table::Table& table);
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

std::string packed(std::string_view bytes);

// Beside the page. It holds the scripts.
inline constexpr const char* data_folder = "parscope-data";

// What a page loads by a script element, which works from file:// too.
std::string as_script(const std::string& name, const std::string& packed_data);

}  // namespace parscope::pages
