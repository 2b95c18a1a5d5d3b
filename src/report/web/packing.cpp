#include "report/web/packing.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <array>
#include <cmath>

#include "analysis/table/format.hpp"
#include "error/error.hpp"

namespace parscope::pages {
namespace {

void add_value(std::string& text, const table::Value& value) {
    if (const auto* words = std::get_if<std::string>(&value)) {
        text += '"';
        for (const char letter : table::as_utf8(*words)) {
            if (letter == '"' || letter == '\\' || static_cast<uint8_t>(letter) < 0x20) {
                text += fmt::format("\\u{:04x}", static_cast<int>(letter));
            } else {
                text += letter;
            }
        }
        text += '"';
    } else if (const auto* flag = std::get_if<bool>(&value)) {
        text += *flag ? "true" : "false";
    } else if (const auto* count = std::get_if<int64_t>(&value)) {
        text += std::to_string(*count);
    } else if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) {
        text += fmt::format("{}", *real);
    } else {
        text += "null";
    }
}

std::string base_64(std::string_view bytes) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text((bytes.size() + 2) / 3 * 4, '=');
    for (size_t at = 0; at < bytes.size(); at += 3) {
        const size_t count = std::min<size_t>(bytes.size() - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++) bits |= uint32_t{static_cast<uint8_t>(bytes[at + i])} << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++) text[at / 3 * 4 + i] = digits[bits >> (18 - 6 * i) & 63];
    }
    return text;
}

}  // namespace

Json json(const table::Value& value) {
    Json result{""};
    add_value(result.text, value);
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

// By column, which compresses best.
Json json(const table::Table& table) {
    constexpr std::array units = {"text", "id", "flag", "count", "bytes", "seconds", "share", "number"};
    std::vector<Json> columns;
    for (size_t i = 0; i < table.columns.size(); i++) {
        std::string values = "[";
        for (const table::Row& row : table.rows) add_value(values.append(values.size() == 1 ? "" : ","), row[i]);
        const table::Column& column = table.columns[i];
        columns.push_back(object({{"name", json(column.name)},
                                  {"unit", json(units.at(static_cast<size_t>(column.unit)))},
                                  {"estimatedIf", json(column.estimated_if)},
                                  {"isShown", json(column.is_shown)},
                                  {"note", json(column.note)},
                                  {"values", {values + ']'}}}));
    }
    return object({{"columns", json(columns)},
                   {"leftOut", whole(table.rows_left_out)},
                   {"indented", json(table.indented)},
                   {"note", json(table.note)}});
}

std::string packed(std::string_view bytes) {
    constexpr int level = 1;
    std::string small(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compress(small.data(), small.size(), bytes.data(), bytes.size(), level);
    if (ZSTD_isError(size) != 0) throw Error(fmt::format("cannot compress the pages: {}", ZSTD_getErrorName(size)));
    return base_64(std::string_view(small).substr(0, size));
}

std::string as_script(const std::string& name, const std::string& packed_data) {
    return fmt::format("parscopeTake(\"{}\",\"{}\");\n", name, packed_data);
}

}  // namespace parscope::pages
