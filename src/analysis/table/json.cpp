#include "analysis/table/json.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace parscope::table {

// Numbers are most of a table, and fmt writes them without setting up a serializer for each.
void append_json(std::string& text, const Value& value) {
    if (const auto* words = std::get_if<std::string>(&value)) {
        text += nlohmann::json(*words).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
        text += *flag ? "true" : "false";
    } else if (const auto* count = std::get_if<int64_t>(&value)) {
        text += std::to_string(*count);
    } else if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) {
        const size_t start = text.size();
        text += fmt::format("{}", *real);
        // Else a reader would give a column two types.
        if (text.find_first_of(".e", start) == std::string::npos) text += ".0";
    } else {
        text += "null";
    }
}

Json json(const Value& value) {
    Json result{""};
    append_json(result.text, value);
    return result;
}

Json json(const std::vector<Json>& elements) {
    std::string text = "[";
    for (const Json& element : elements) text.append(text.size() == 1 ? "" : ",").append(element.text);
    return {text + ']'};
}

Json object(const Json::Members& members) {
    std::string text = "{";
    for (const auto& [name, value] : members)
        text.append(text.size() == 1 ? "" : ",").append(json(name).text).append(":").append(value.text);
    return {text + '}'};
}

}  // namespace parscope::table
