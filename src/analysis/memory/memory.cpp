// The tables `memory` and `allocations`.
#include <fmt/core.h>

#include "analysis/columns.hpp"
#include "analysis/memory/origin.hpp"
#include "analysis/memory/resident.hpp"
#include "analysis/memory/tables.hpp"

namespace parscope::analysis::tables {
namespace {

// Calls `visit(origin, figures)`. A process has one heap for each program that it runs, and the largest is its peak.
template <class Visit>
void for_each_account(const Run& run, const Process& process, Visit visit) {
    const std::vector<const model::Entry*> heaps = process.ledger.of("heap");
    const auto largest = std::ranges::max_element(heaps, {}, [](const model::Entry* heap) { return (*heap)["peak"]; });
    const model::Entry* heap = nullptr;
    for (const model::Entry& entry : process.ledger.entries) {
        if (entry.is("heap")) heap = &entry;
        if (!entry.is("allocation") || heap == nullptr) continue;
        const double live = entry.is_current ? entry["live"] : 0;
        const double at_peak =
            heap != *largest ? 0 : entry[entry["peak_number"] < (*heap)["peak_number"] ? "live" : "at_peak"];
        if (entry["allocations"] == 0 && live == 0 && at_peak == 0) continue;
        visit(origin_of(run.code, process.ledger, entry),
              Row{integer(entry["allocations"]), integer(entry["bytes"]), integer(entry["largest"]), integer(live),
                  integer(at_peak), false});
    }
}

std::vector<Column> with_figures(std::vector<Column> columns) {
    columns.insert(columns.end(), {count_column("allocations"),
                                   bytes_column("allocated_bytes"),
                                   {"largest_bytes", Unit::bytes, Combine::greatest},
                                   bytes_column("live_bytes"),
                                   {"peak_bytes", Unit::bytes, Combine::sum, "estimated"},
                                   flag_column("estimated")});
    return columns;
}

Row joined(Row row, const Row& figures) {
    row.insert(row.end(), figures.begin(), figures.end());
    return row;
}

std::string allocations_note(const Query& query) {
    for (const Process* process : query.processes()) {
        for (const model::Entry* heap : process->ledger.of("heap")) {
            const auto least = static_cast<int64_t>((*heap)["least_followed"]);
            return "peak_bytes is what was live when its process held most." +
                   (least == 0
                        ? ""
                        : fmt::format(" Blocks under {} KiB are left out; --heap follows them too.", least / 1024));
        }
    }
    return "This run has no record of memory.";
}

}  // namespace

Table memory(const Query& query) {
    table::Grouping grouping = query.grouping(with_figures({{"name"}, hidden({"kind"})}));
    for (const ProcessGroup& group : process_groups(query)) {
        Peak peak = resident_peak(group.processes);
        const auto resident = resident_in(group.processes, {.to = group.processes.front()->segment->range.to - 1});
        if (resident > peak.bytes) peak = {*resident, true};
        grouping.add(group.where, {"(resident)", "resident", null, null, null, integer_or_null(resident),
                                   peak.bytes > 0 ? integer(peak.bytes) : Value(), peak.is_estimated});
    }
    for (const Process* process : query.processes())
        for_each_account(query.run(), *process, [&](const AllocationOrigin& origin, const Row& figures) {
            grouping.add(query.where(*process), joined({origin.name, origin.is_named ? "named" : "heap"}, figures));
        });
    Table result = grouping.finish({{"peak_bytes", true}, {"allocated_bytes", true}});
    result.note = allocations_note(query);
    return result;
}

Table allocations(const Query& query) {
    table::Grouping grouping =
        query.grouping(with_figures({{"name"}, {"place"}, hidden({"file"}), hidden(id_column("line")), {"called_by"}}));
    for (const Process* process : query.processes())
        for_each_account(query.run(), *process, [&](const AllocationOrigin& origin, const Row& figures) {
            grouping.add(query.where(*process),
                         joined({origin.name, text_or_null(origin.place), text_or_null(origin.file),
                                 line_or_null(origin.line), text_or_null(origin.called_by)},
                                figures));
        });
    Table result = grouping.finish({{"peak_bytes", true}, {"allocated_bytes", true}});
    result.note = allocations_note(query);
    return result;
}

const DeclaredTable memory_table({.name = "memory",
                                  .description = "Resident memory, and allocations by function",
                                  .make = memory,
                                  .takes_by = true,
                                  .on_page = {.page = Page::memory, .has_node_view = true}});

const DeclaredTable allocations_table({.name = "allocations",
                                       .description = "The same allocations by source line and caller",
                                       .make = allocations,
                                       .takes_by = true,
                                       .on_page = {Page::memory}});

}  // namespace parscope::analysis::tables
