#include "analysis/tables.hpp"

#include "analysis/named.hpp"
#include "analysis/selection/marking.hpp"

namespace parscope::analysis {

namespace {

std::vector<TableKind>& declared_tables() {
    static std::vector<TableKind> kinds;
    return kinds;
}

}  // namespace

table::Table TableKind::operator()(const Query& query) const {
    table::Table table = make(query);
    // An empty table's own note would say what the program did not do, of which an imported run knows nothing.
    if (query.run().job.imported && table.rows.empty() && !keeps_note &&
        table.note.find("imported") == std::string::npos)
        table.note = "The imported recording has nothing for this table.";
    if (probe && table.rows.empty() && is_among(*probe, query.run().job.without))
        table.note =
            std::string("This was not measured: the run was made with --without ") + describe(*probe).name + '.';
    if (query.run().selection) mark_estimates(table, *this, *query.run().selection);
    return table;
}

DeclaredTable::DeclaredTable(const TableKind& kind) {
    const auto place = [](const TableKind& of) { return std::pair(of.on_page.page, std::string_view(of.name)); };
    declared_tables().insert(std::ranges::upper_bound(declared_tables(), place(kind), {}, place), kind);
}

std::span<const TableKind> table_kinds() { return declared_tables(); }

const TableKind& table_kind(const std::string& name) { return named("table", name, table_kinds()); }

}  // namespace parscope::analysis
