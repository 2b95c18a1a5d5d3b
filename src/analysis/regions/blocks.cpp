// The table `blocks`.
#include <cmath>

#include "analysis/columns.hpp"

namespace parscope::analysis::tables {
namespace {

constexpr int64_t tile_side = 7;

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
    double declarations = 1;
    std::map<std::pair<int64_t, int64_t>, BlockState> blocks;
};

Nanoseconds time_in(const model::Entry& matrix, double microseconds) {
    return matrix.moment("origin").value_or(0) + std::llround(std::clamp(microseconds, 0.0, 1e14) * 1e3);
}

void declare(Matrix& matrix, const model::Entry& entry) {
    const Nanoseconds time = time_in(entry, entry["declared"]);
    if (entry["declarations"] == 0) return;
    if (entry["declarations"] > matrix.declarations) matrix.cleared = time;
    if (entry["declarations"] == matrix.declarations) matrix.cleared = std::min(matrix.cleared, time);
    matrix.declarations = std::max(matrix.declarations, entry["declarations"]);
    if (time < matrix.declared) return;
    matrix.declared = time;
    matrix.rows = std::llround(entry["rows"]);
    matrix.columns = std::llround(entry["columns"]);
}

void add_states(std::map<std::string, Matrix>& matrices, const Process& process) {
    // Each program that a process has run numbers its own.
    std::map<int64_t, std::string> states;
    for (const model::Entry* state : process.ledger.of("block-state"))
        if (state->is_current) states[std::llround((*state)["number"])] = state->text("name");
    for (const model::Entry* tile : process.ledger.of("blocks")) {
        const model::Entry* matrix = process.ledger.find(tile->parent);
        if (matrix == nullptr || !tile->is_current) continue;
        for (int64_t i = 0; i < tile_side * tile_side; i++) {
            const auto word = std::llround((*tile)[{
                std::string{'b', static_cast<char>('0' + i / tile_side), static_cast<char>('0' + i % tile_side)}}]);
            const auto microseconds = static_cast<double>(word >> 8);
            if (word == 0 || ((*matrix)["declarations"] > 1 && microseconds < (*matrix)["declared"])) continue;
            BlockState& known = matrices[matrix->text("name")].blocks[{
                std::llround((*tile)["row"]) + i / tile_side, std::llround((*tile)["column"]) + i % tile_side}];
            const Nanoseconds time = time_in(*matrix, microseconds);
            if (time >= known.time) known = {time, &process, states[word & 0xff]};
        }
    }
}

}  // namespace

Table blocks(const Query& query) {
    std::map<std::string, Matrix> matrices;
    for (const Process& process : query.run().processes)
        for (const model::Entry* entry : process.ledger.of("matrix")) declare(matrices[entry->text("name")], *entry);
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

const DeclaredTable blocks_table({.name = "blocks",
                                  .description = "The state of each block of the program's matrices",
                                  .make = blocks,
                                  .on_page = {.page = Page::performance, .load = Load::live, .length = Length::whole}});

}  // namespace parscope::analysis::tables
