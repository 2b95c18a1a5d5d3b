#include <nlohmann/json.hpp>

#include "report/text/render.hpp"

namespace parscope::table {

// One row a line, so that a large table is never held as a document.
std::string as_json(const Table& table, const Selection& selection) {
    using Json = nlohmann::ordered_json;
    const std::vector<size_t> positions = select_columns(table, selection);
    std::string text = "[";
    for (const Row& row : table.rows) {
        Json object = Json::object();
        for (const size_t position : positions) {
            Json& member = object[table.columns[position].name];
            std::visit(
                [&]<class T>(const T& value) {
                    if constexpr (!std::is_same_v<T, std::monostate>) member = value;
                },
                row[position]);
        }
        text += text.size() == 1 ? "\n" : ",\n";
        text += object.dump(-1, ' ', false, Json::error_handler_t::replace);
    }
    return text + (table.rows.empty() ? "]\n" : "\n]\n");
}

}  // namespace parscope::table
