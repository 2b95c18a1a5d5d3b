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

const DeclaredTable arrays_table({.name = "arrays",
                                  .description = "Communication by the array that it sends from or receives into",
                                  .make = arrays,
                                  .takes_by = true,
                                  .on_page = {Page::communication},
                                  .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
