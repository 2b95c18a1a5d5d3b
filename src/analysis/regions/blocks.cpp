// The table `blocks`.
#include "analysis/columns.hpp"
#include "schema/regions.hpp"

namespace parscope::analysis::tables {
namespace {

using schema::tile_side;

struct BlockState {
    Nanoseconds time = -model::never;
    const Process* process = nullptr;
    std::string name;
};

struct Matrix {
    int64_t rows = 0;
    int64_t columns = 0;
    Nanoseconds declared = -model::never;
    Nanoseconds cleared = -model::never;  // by the first rank to declare it for the last time
    int64_t declarations = 1;
    std::map<std::pair<int64_t, int64_t>, BlockState> blocks;
};

Nanoseconds time_in(const model::Row<schema::Matrix>& matrix, int64_t microseconds) {
    return matrix.origin.value_or(0) + std::clamp<int64_t>(microseconds, 0, 100'000'000'000'000) * 1000;
}

void declare(Matrix& matrix, const model::Row<schema::Matrix>& own) {
    const Nanoseconds time = time_in(own, own.declared);
    if (own.declarations == 0) return;
    if (own.declarations > matrix.declarations) matrix.cleared = time;
    if (own.declarations == matrix.declarations) matrix.cleared = std::min(matrix.cleared, time);
    matrix.declarations = std::max(matrix.declarations, own.declarations);
    if (time < matrix.declared) return;
    matrix.declared = time;
    matrix.rows = own.rows;
    matrix.columns = own.columns;
}

void add_states(std::map<std::string, Matrix>& matrices, const Process& process) {
    // Each program that a process has run numbers its own.
    std::map<int64_t, std::string> states;
    for (const auto& state : process.metrics<schema::BlockState>())
        if (state.is_current) states[state.number] = state.name;
    for (const auto& tile : process.metrics<schema::Blocks>()) {
        const auto* matrix = tile.parent_as<schema::Matrix>();
        if (matrix == nullptr || !tile.is_current || std::max(tile.row, tile.column) > INT64_MAX / 2) continue;
        for (int i = 0; i < tile_side * tile_side; i++) {
            const auto [microseconds, state] = schema::BlockSetting::unpack(tile.b[i]);
            if (tile.b[i] == 0 || (matrix->declarations > 1 && microseconds < matrix->declared)) continue;
            BlockState& known = matrices[matrix->name].blocks[{tile.row + i / tile_side, tile.column + i % tile_side}];
            const Nanoseconds time = time_in(*matrix, microseconds);
            if (time >= known.time) known = {time, &process, states[state]};
        }
    }
}

}  // namespace

Table blocks(const Query& query) {
    std::map<std::string, Matrix> matrices;
    for (const Process& process : query.run().processes)
        for (const auto& own : process.metrics<schema::Matrix>()) declare(matrices[own.name], own);
    for (const Process* process : query.processes()) add_states(matrices, *process);
    Table result{.columns = {{"name"},
                             id_column("rows"),
                             id_column("columns"),
                             id_column("row"),
                             id_column("column"),
                             {"state"},
                             id_column("rank"),
                             time_column("time_s")},
                 .order = {{"name"}, {"row"}, {"column"}}};
    for (auto& [name, matrix] : matrices) {
        const size_t before = result.rows.size();
        const bool is_declared = matrix.rows != 0;
        for (const auto& [place, state] : matrix.blocks) {
            if (is_declared) break;
            matrix.rows = std::max(matrix.rows, place.first + 1);
            matrix.columns = std::max(matrix.columns, place.second + 1);
        }
        for (const auto& [place, state] : matrix.blocks)
            if (place.first < matrix.rows && place.second < matrix.columns && state.time >= matrix.cleared)
                result.rows.push_back({name, matrix.rows, matrix.columns, place.first, place.second, state.name,
                                       integer_or_null(state.process->rank), seconds(state.time)});
        if (result.rows.size() == before)
            result.rows.push_back({name, matrix.rows, matrix.columns, null, null, null, null, null});
    }
    if (result.rows.empty()) result.note = "The program described no matrix. `parscope_blocks` does that.";
    return result;
}

constexpr table::TableMeaning about_blocks{
    .rows =
        "A row for each block that has a state, in the matrices that the program describes by `parscope_blocks`. A "
        "matrix without any has one row, with nulls.",
    .columns = {{"name", "text", "The matrix."},
                {"rows", "count", "Its rows of blocks."},
                {"columns", "count", "Its columns of blocks."},
                {"row", "id", "The block's row, counted from 0, also for a Fortran program."},
                {"column", "id", "The block's column, counted from 0."},
                {"state", "text", "The latest state that any rank gave it."},
                {"rank", "id", "The rank that set that state."},
                {"time_s", "seconds", "When it did."}}};

const DeclaredTable blocks_table({.name = "blocks",
                                  .description = "The state of each block of the program's matrices",
                                  .about = about_blocks,
                                  .make = blocks,
                                  .on_page = {.page = Page::performance, .load = Load::live, .length = Length::whole},
                                  .probe = schema::Probe::regions});

}  // namespace parscope::analysis::tables
