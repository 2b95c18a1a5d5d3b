#include <fmt/core.h>

#include "analysis/columns.hpp"
#include "analysis/memory/origin.hpp"

namespace parscope::analysis::tables {
namespace {

std::string static_name(const model::Code& code, LocationId place) {
    if (place == 0) return "(static data)";
    const model::Location& location = code.locations[place];
    const std::string module = code.module_name(location.binary);
    const std::string& name = code.name_of(location.places.front().function);
    const bool is_unnamed = name.starts_with(module + " (") || name.starts_with("(unnamed");
    return is_unnamed ? fmt::format("(static data of {})", module) : name;
}

// Its name, kind, file, line and caller.
Row identity_of(const model::Code& code, const model::Row<schema::Array>& array) {
    const std::string& kind = array.kind;
    const auto* allocation = array.parent_as<schema::Allocation>();
    if (kind == "static") return {static_name(code, array.location), kind, null, null, null};
    if (kind == "bottom") return {"(MPI_BOTTOM)", "other", null, null, null};
    if (allocation == nullptr) return {'(' + kind + ')', kind, null, null, null};
    const AllocationOrigin origin = origin_of(code, *allocation);
    return {origin.is_named || origin.call.empty() ? origin.name : origin.call, origin.is_named ? "named" : "heap",
            text_or_null(origin.file), line_or_null(origin.line), text_or_null(origin.called_by)};
}

}  // namespace

Table arrays(const Query& query) {
    table::Grouping grouping = query.grouping({{"name"},
                                               {"kind"},
                                               hidden({"file"}),
                                               hidden(id_column("line")),
                                               {"called_by"},
                                               count_column("transfers"),
                                               bytes_column("sent_bytes"),
                                               bytes_column("received_bytes"),
                                               time_column("time_s")});
    bool has_others = false;
    for (const Process* process : query.processes()) {
        for (const auto& use : process->metrics<schema::Array>()) {
            if (use.transfers == 0 && use.time == 0) continue;
            has_others |= use.kind == "other";
            Row row = identity_of(query.run().code, use);
            row.insert(row.end(), {use.transfers, use.sent_bytes, use.received_bytes, seconds(use.time)});
            grouping.add(query.where(*process, use.thread), std::move(row));
        }
    }
    Table result = grouping.finish({{"time_s", true}});
    add_origin_labels(result, query.run().code, query.processes());
    // Other names have their place in them.
    const auto has_own_place = [&](const Row& row) {
        return table::text_in(row[result.position("kind")]) == "named" && !table::is_null(row[result.position("line")]);
    };
    for (const char* column : {"file", "line"})
        result.columns[result.position(column)].is_shown = std::ranges::any_of(result.rows, has_own_place);
    if (result.rows.empty()) result.note = "This run has no record of data that MPI moved.";
    if (has_others && !query.run().job.follows_heap)
        result.note = "(other) is mostly small blocks of the heap; --heap tells them apart.";
    return result;
}

constexpr table::TableMeaning about_arrays{
    .rows =
        "A row for each array that MPI sends from or receives into, by where the buffer argument points. "
        "Point-to-point, collective and one-sided calls count, and MPI-IO does not. An operation on two arrays gives "
        "half of its time to each. Barriers, probes and failed polls belong to no array.",
    .columns = {{"name", "text", "The array. `kind` says where the name comes from."},
                {"kind", "text",
                 "Where it lies.\n"
                 "`named`: the name is what `parscope_name_array` or a Kokkos view gave.\n"
                 "`heap`: the name is the function that allocated it.\n"
                 "`static`: the name is its symbol, such as `grid`, `mesh::density` in a Fortran module, or `/fields/` "
                 "for a common block. In a stripped file it is `(static data of app)`.\n"
                 "`stack`: on the calling thread's stack.\n"
                 "`other`: small blocks unless `--heap` is given, mapped memory and other threads' stacks. "
                 "`(MPI_BOTTOM)` stands for absolute addresses."},
                meanings::label,
                {"file", "text", "The source file that allocated it. It is null without debug information."},
                meanings::line,
                {"called_by", "text",
                 "The caller of the function that allocated it, which tells apart the arrays of one such function."},
                {"transfers", "count", "The operations that moved its data."},
                {"sent_bytes", "bytes", "The bytes that were sent from it. They add up to those of the table `mpi`."},
                {"received_bytes", "bytes", "The bytes that were received into it."},
                {"time_s", "seconds",
                 "The time of those operations. A non-blocking one also has an equal share of the wait or test that "
                 "completes it."}}};

const DeclaredTable arrays_table({.name = "arrays",
                                  .description = "Communication by the array that it sends from or receives into",
                                  .about = about_arrays,
                                  .make = arrays,
                                  .takes_by = true,
                                  .on_page = {Page::communication},
                                  .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
