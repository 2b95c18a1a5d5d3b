// Where the program allocated something: the innermost frame of the recorded stack that is no allocator's.
#pragma once

#include "analysis/table/table.hpp"
#include "schema/memory.hpp"
#include "store/model/run.hpp"

namespace parscope::analysis {

struct AllocationOrigin {
    std::string name;  // a function's, or the one that the program gave
    bool is_named = false;
    std::string file;
    uint32_t line = 0;
    std::string place;      // "solve.c:12", or without debug information "app+0x1234"
    std::string call;       // the function with its place
    std::string called_by;  // likewise
    std::string label;      // where the function has no name: "code in MatAssembly"
};

AllocationOrigin origin_of(const model::Code& code, const model::Row<schema::Allocation>& allocation);

inline int64_t held_at_peak(const model::Row<schema::Allocation>& place, const model::Row<schema::Heap>& heap) {
    return place.peak_number < heap.peak_number ? place.live : place.at_peak;
}

// Adds the column `label` to a table whose `name` is an origin's name or call, for those that are addresses.
void add_origin_labels(table::Table& table, const model::Code& code,
                       const std::vector<const model::Process*>& processes);

// Whether a function allocates on its caller's behalf.
bool is_allocator(std::string_view function, std::string_view module);

}  // namespace parscope::analysis
