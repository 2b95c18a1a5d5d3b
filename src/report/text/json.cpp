#include "analysis/table/json.hpp"

#include "report/text/render.hpp"

namespace parscope::text {

using namespace table;

// One row a line.
std::string as_json(const Table& table, const Selection& selection) {
    std::vector<std::pair<size_t, std::string>> members;
    for (const size_t position : select_columns(table, selection))
        members.emplace_back(position, (members.empty() ? "" : ",") + json(table.columns[position].name).text + ':');
    std::string text = "[";
    for (const Row& row : table.rows) {
        text += text.size() == 1 ? "\n{" : ",\n{";
        for (const auto& [position, key] : members) append_json(text += key, row[position]);
        text += '}';
    }
    return text + (table.rows.empty() ? "]\n" : "\n]\n");
}

}  // namespace parscope::text
