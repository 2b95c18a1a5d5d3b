#include "report/web/packing.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <array>

#include "error/error.hpp"

namespace parscope::web {
namespace {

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

// By column, which compresses best.
Json json(const table::Table& table) {
    constexpr std::array units = {"text", "id", "flag", "count", "bytes", "seconds", "share", "number"};
    std::vector<Json> columns;
    for (size_t i = 0; i < table.columns.size(); i++) {
        std::string values = "[";
        for (const table::Row& row : table.rows)
            table::append_json(values.append(values.size() == 1 ? "" : ","), row[i]);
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

std::string packed(std::string_view bytes, Packing packing) {
    const int level = packing == Packing::tight ? 9 : 1;
    std::string small(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compress(small.data(), small.size(), bytes.data(), bytes.size(), level);
    if (ZSTD_isError(size) != 0) throw Error(fmt::format("cannot compress the pages: {}", ZSTD_getErrorName(size)));
    return base_64(std::string_view(small).substr(0, size));
}

std::string as_script(const std::string& name, const std::string& packed_data) {
    return fmt::format("parscopeTake(\"{}\",\"{}\");\n", name, packed_data);
}

}  // namespace parscope::web
