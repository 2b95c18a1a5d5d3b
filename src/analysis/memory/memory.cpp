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

constexpr table::ColumnMeaning heap_amounts[] = {
    meanings::label,
    {"allocations", "count", "The successful allocations. A `realloc` is a release and an allocation."},
    {"allocated_bytes", "bytes", "The bytes that they asked for in all."},
    {"largest_bytes", "bytes", "The largest single block."},
    {"live_bytes", "bytes", "The bytes that have not been freed: now, or when the process ended. A leak shows here."},
    {"peak_bytes", "bytes",
     "The bytes that were live at the high-water mark, when the process held most in followed blocks. One process's "
     "rows add up to that peak, and a buffer that was freed earlier shows 0."},
    {"estimated", "flag", "`peak_bytes` is an estimate."}};

constexpr table::TableMeaning about_memory{
    .rows =
        "A row for each function that holds heap memory, and one for the resident memory. Blocks of 64 KiB or more are "
        "followed, and with `--heap` all.\n\n"
        "The row `(resident)` is the kernel's resident size (RSS). For one process its peak is exact. For several on a "
        "node it is the most that they were seen to hold at one time, and at least the largest one's own peak, so it "
        "is an estimate. Nodes' peaks are summed. Pages that processes share count for each of them.",
    .columns = {{"name", "text",
                 "The innermost function that is no allocator's, or the name that `parscope_name_array` gave. What MPI "
                 "allocates during a call goes by the MPI function. `(other places)` has what came after a process's "
                 "32,000 frames and stacks."},
                {"kind", "text", "`resident` for that one row, `heap` for a function, and `named` for a named array."}},
    .shared = heap_amounts};

constexpr table::TableMeaning about_allocations{
    .rows = "The blocks of the table `memory`, with a row for each source line and caller.",
    .columns = {{"name", "text", "The function that allocated, or the name that `parscope_name_array` gave."},
                {"place", "text", "Its file and line, or without debug information its address."},
                meanings::file,
                meanings::line,
                {"called_by", "text", "That function's caller, with its place."}},
    .shared = heap_amounts};

const DeclaredTable memory_table({.name = "memory",
                                  .description = "Resident memory, and allocations by function",
                                  .about = about_memory,
                                  .make = memory,
                                  .takes_by = true,
                                  .on_page = {.page = Page::memory, .has_node_view = true},
                                  .probe = schema::Probe::heap});

const DeclaredTable allocations_table({.name = "allocations",
                                       .description = "Allocations by source line and caller",
                                       .about = about_allocations,
                                       .make = allocations,
                                       .takes_by = true,
                                       .on_page = {Page::memory},
                                       .probe = schema::Probe::heap});

}  // namespace parscope::analysis::tables
