#include "analysis/selection/marking.hpp"

#include <set>

#include "analysis/columns.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {
namespace {

using schema::Probe;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) != 0;
}

// Those that are made of samples, or of what the log may have whole.
bool is_exact(const TableKind& kind, const model::Selection& selection) {
    if (!selection.are_periods_exact || is_one_of(kind.name, {"sizes", "arrays", "mpi-io"})) return false;
    if (kind.probe == Probe::sampler) return true;
    if (kind.probe == Probe::regions || kind.probe == Probe::io) return selection.is_exact(*kind.probe);
    return (kind.probe == Probe::mpi || kind.basis == Basis::waiting) && selection.is_exact(Probe::mpi);
}

bool is_narrowed(const table::Column& column) {
    using enum table::Unit;
    const bool is_amount = column.unit != text && column.unit != id && column.unit != flag;
    return is_amount && (column.combine == table::Combine::sum || column.unit == share) &&
           !is_one_of(column.name, {"ranks", "nodes", "workers", "cores", "threads", "steps", "samples", "size_bytes"});
}

}  // namespace

void mark_estimates(table::Table& table, const TableKind& kind, const model::Selection& selection) {
    if (kind.on_page.page == Page::software || kind.on_page.page == Page::parameters ||
        kind.on_page.page == Page::timeline || is_one_of(kind.name, {"losses", "findings", "progress", "steps"}))
        return;
    const bool is_whole = is_exact(kind, selection);
    const bool has_calls = kind.probe == Probe::mpi && table.has("function") && table.has("calls");
    const std::string usual_flag = is_whole && !has_calls ? "cpu_estimated" : "estimated";
    std::set<std::string> flags;
    for (table::Column& column : table.columns) {
        const bool is_traffic = column.name == "size_bytes" && kind.probe == Probe::mpi;
        const bool is_from_snapshots = is_one_of(column.name, {"user_s", "system_s"});
        if (is_whole && !has_calls ? !is_from_snapshots : !is_narrowed(column) && !is_traffic) continue;
        if (column.estimated_if.empty()) column.estimated_if = usual_flag;
        flags.insert(column.estimated_if);
    }
    for (const std::string& flag : flags) {
        if (!table.has(flag)) table.derive(tables::flag_column(flag), [](const table::Row&) { return false; });
        const size_t at = table.position(flag);
        for (table::Row& row : table.rows)
            if (!is_whole || !has_calls ||
                selection.estimated_calls.contains(table::text_in(row[table.position("function")])))
                row[at] = true;
    }
}

}  // namespace parscope::analysis
