// The tables `memory` and `allocations`.
#include <fmt/core.h>

#include "analysis/columns.hpp"
#include "analysis/memory/origin.hpp"
#include "analysis/memory/resident.hpp"
#include "analysis/memory/tables.hpp"

namespace parscope::analysis::tables {
namespace {

// Calls `visit(origin, metrics)`. A process has one heap for each program that it runs, and the largest is its peak.
template <class Visit>
void for_each_allocation(const Run& run, const Process& process, Visit visit) {
    const auto heaps = process.metrics<schema::Heap>();
    const auto largest = std::max_element(heaps.begin(), heaps.end(), [](auto& a, auto& b) { return a.peak < b.peak; });
    const model::Row<schema::Heap>* heap = nullptr;
    for (const auto& series : process.series) {
        if (series->is<schema::Heap>()) heap = series->as<schema::Heap>();
        const auto* place = series->as<schema::Allocation>();
        if (place == nullptr || heap == nullptr) continue;
        const int64_t live = place->is_current ? place->live : 0;
        const int64_t at_peak = heap != &*largest ? 0 : held_at_peak(*place, *heap);
        if (place->allocations != 0 || live != 0 || at_peak != 0)
            visit(origin_of(run.code, *place),
                  Row{place->allocations, place->bytes, place->largest, live, at_peak, false});
    }
}

std::vector<Column> with_metrics(std::vector<Column> columns) {
    columns.insert(columns.end(), {count_column("allocations"),
                                   bytes_column("allocated_bytes"),
                                   {"largest_bytes", Unit::bytes, Combine::greatest},
                                   bytes_column("live_bytes"),
                                   {"peak_bytes", Unit::bytes, Combine::sum, "estimated"},
                                   flag_column("estimated")});
    return columns;
}

Row joined(Row row, const Row& metrics) {
    row.insert(row.end(), metrics.begin(), metrics.end());
    return row;
}

std::string allocations_note(const Query& query) {
    for (const Process* process : query.processes())
        if (const auto* heap = process->first<schema::Heap>())
            return "peak_bytes is what was live when its process held most." +
                   (heap->least_followed == 0
                        ? ""
                        : fmt::format(" Blocks under {} KiB are left out; --heap follows them too.",
                                      heap->least_followed / 1024));
    return "This run has no record of memory.";
}

}  // namespace

Table memory(const Query& query) {
    table::Grouping grouping = query.grouping(with_metrics({{"name"}, hidden({"kind"})}));
    for (const ProcessGroup& group : process_groups(query)) {
        const Peak peak = highest_resident(group.processes);
        const auto resident = resident_in(group.processes, {.to = group.processes.front()->segment->range.to - 1});
        grouping.add(group.where, {"(resident)", "resident", null, null, null, integer_or_null(resident),
                                   peak.bytes > 0 ? integer(peak.bytes) : Value(), peak.is_estimated});
    }
    for (const Process* process : query.processes())
        for_each_allocation(query.run(), *process, [&](const AllocationOrigin& origin, const Row& metrics) {
            grouping.add(query.where(*process), joined({origin.name, origin.is_named ? "named" : "heap"}, metrics));
        });
    Table result = grouping.finish({{"peak_bytes", true}, {"allocated_bytes", true}});
    add_origin_labels(result, query.run().code, query.processes());
    result.note = allocations_note(query);
    return result;
}

Table allocations(const Query& query) {
    table::Grouping grouping =
        query.grouping(with_metrics({{"name"}, {"place"}, hidden({"file"}), hidden(id_column("line")), {"called_by"}}));
    for (const Process* process : query.processes())
        for_each_allocation(query.run(), *process, [&](const AllocationOrigin& origin, const Row& metrics) {
            grouping.add(query.where(*process),
                         joined({origin.name, text_or_null(origin.place), text_or_null(origin.file),
                                 line_or_null(origin.line), text_or_null(origin.called_by)},
                                metrics));
        });
    Table result = grouping.finish({{"peak_bytes", true}, {"allocated_bytes", true}});
    add_origin_labels(result, query.run().code, query.processes());
    result.note = allocations_note(query);
    return result;
}

const DeclaredTable memory_table({.name = "memory",
                                  .description = "Resident memory, and allocations by function",
                                  .make = memory,
                                  .takes_by = true,
                                  .on_page = {.page = Page::memory, .has_node_view = true},
                                  .probe = schema::Probe::heap});

const DeclaredTable allocations_table({.name = "allocations",
                                       .description = "Allocations by source line and caller",
                                       .make = allocations,
                                       .takes_by = true,
                                       .on_page = {Page::memory},
                                       .probe = schema::Probe::heap});

}  // namespace parscope::analysis::tables
