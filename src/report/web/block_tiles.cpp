#include "report/web/block_tiles.hpp"

#include "analysis/table/grouping.hpp"

namespace parscope::web {

table::Table summed_in_tiles(table::Table blocks, size_t max_rows) {
    using table::Combine;
    using table::Unit;
    if (blocks.rows.size() <= max_rows) return blocks;
    const size_t kept = blocks.position("state") + 1;
    std::vector<table::Column> columns(blocks.columns.begin(), blocks.columns.begin() + static_cast<ptrdiff_t>(kept));
    columns.insert(columns.end(), {{"tile", Unit::id}, {"blocks", Unit::count, Combine::sum}});
    for (int64_t tile = 2;; tile *= 2) {
        table::Grouping tiles(columns, table::By::nothing, {});
        for (table::Row row : blocks.rows) {
            row.resize(kept);
            for (const char* side : {"row", "column"})
                if (auto* place = std::get_if<int64_t>(&row[blocks.position(side)])) *place -= *place % tile;
            row.insert(row.end(), {tile, table::integer(1)});
            tiles.add({}, std::move(row));
        }
        table::Table summed = tiles.finish({{"name"}, {"row"}, {"column"}, {"blocks"}});
        if (summed.rows.size() <= max_rows || tile > INT32_MAX) return summed;
    }
}

}  // namespace parscope::web
