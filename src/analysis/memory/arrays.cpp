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
Row identity_of(const model::Code& code, const model::Ledger& ledger, const model::Entry& array) {
    const std::string& kind = array.text("kind");
    const model::Entry* account = ledger.find(array.parent);
    if (kind == "static") return {static_name(code, array.location), kind, null, null, null};
    if (kind == "bottom") return {"(MPI_BOTTOM)", "other", null, null, null};
    if (account == nullptr) return {'(' + kind + ')', kind, null, null, null};
    const AllocationOrigin origin = origin_of(code, ledger, *account);
    return {origin.call.empty() ? origin.name : origin.call, origin.is_named ? "named" : "heap",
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
        for (const model::Entry* array : process->ledger.of("array")) {
            const model::Entry& use = *array;
            if (use["transfers"] == 0 && use["time"] == 0) continue;
            has_others |= use.text("kind") == "other";
            Row row = identity_of(query.run().code, process->ledger, use);
            row.insert(row.end(), {integer(use["transfers"]), integer(use["sent_bytes"]),
                                   integer(use["received_bytes"]), use["time"] / 1e9});
            grouping.add(query.where(*process, use.thread), std::move(row));
        }
    }
    Table result = grouping.finish({{"time_s", true}});
    if (result.rows.empty()) result.note = "This run has no record of data that MPI moved.";
    if (has_others && !query.run().job.follows_heap)
        result.note = "(other) is mostly small blocks of the heap; --heap tells them apart.";
    return result;
}

const DeclaredTable arrays_table({.name = "arrays",
                                  .description = "Communication by the array that it sends from or receives into",
                                  .make = arrays,
                                  .takes_by = true,
                                  .on_page = {Page::communication}});

}  // namespace parscope::analysis::tables
