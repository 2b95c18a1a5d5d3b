#include "record/probes/regions/blocks.hpp"

#include "record/probes/regions/known.hpp"
#include "record/runtime/series.hpp"

namespace parscope::regions {
namespace {

// `declared` and the times of its blocks are microseconds since `origin`.
#define PARSCOPE_MATRIX(X) X(level, rows) X(level, columns) X(level, declared) X(level, declarations) X(moment, origin)
PARSCOPE_FORM(MatrixFigures, "matrix", "name", "", totals, PARSCOPE_MATRIX);
#undef PARSCOPE_MATRIX

#define PARSCOPE_STATE(X) X(level, number)
PARSCOPE_FORM(StateFigures, "block-state", "name", "", totals, PARSCOPE_STATE);
#undef PARSCOPE_STATE

// Seven by seven blocks, from `row` and `column` on. Each is 256 times the microseconds since the matrix's origin, plus
// its state's number, since ranks may set one block in turn.
constexpr long tile_side = 7;
// clang-format off
#define PARSCOPE_ROW(X, r)                                                  \
    X(level, b##r##0) X(level, b##r##1) X(level, b##r##2) X(level, b##r##3) \
    X(level, b##r##4) X(level, b##r##5) X(level, b##r##6)
#define PARSCOPE_TILE(X)                                                                    \
    X(level, row) X(level, column) PARSCOPE_ROW(X, 0) PARSCOPE_ROW(X, 1) PARSCOPE_ROW(X, 2) \
    PARSCOPE_ROW(X, 3) PARSCOPE_ROW(X, 4) PARSCOPE_ROW(X, 5) PARSCOPE_ROW(X, 6)
// clang-format on
PARSCOPE_FORM(TileFigures, "blocks", "", "", totals, PARSCOPE_TILE);
#undef PARSCOPE_TILE
#undef PARSCOPE_ROW

struct Matrix {
    runtime::Entry<MatrixFigures> entry;
    Nanoseconds origin;
};

constinit Known<Matrix, 64> matrices;
constinit Known<uint8_t, 255> states;
constinit Known<runtime::Entry<TileFigures>, 6000> tiles;
constinit std::atomic<uint8_t> states_made{0};

// Its entry's id is 0 if there is no room.
Matrix matrix_named(Text name) {
    Matrix found{};
    matrices.with(hash_of(name), [&](Matrix& matrix) {
        if (matrix.entry.id == 0) {
            matrix = {runtime::add_entry<MatrixFigures>({.texts = {as_kept(name)}}), clock::monotonic()};
            matrix.entry->origin = runtime::ticks();
        }
        found = matrix;
    });
    return found;
}

uint8_t number_of_state(Text name) {
    uint8_t found = 0;
    states.with(hash_of(name), [&](uint8_t& number) {
        if (number == 0) runtime::add_entry<StateFigures>({.texts = {as_kept(name)}})->number = number = ++states_made;
        found = number;
    });
    return found;
}

}  // namespace

void declare_blocks(Text matrix, long rows, long columns) {
    const Matrix known = rows > 0 && columns > 0 ? matrix_named(matrix) : Matrix{};
    if (known.entry.id == 0) return runtime::count_loss(schema::Loss::regions_not_timed);
    known.entry->rows = rows;
    known.entry->columns = columns;
    known.entry->declared = (clock::monotonic() - known.origin) / clock::microsecond;
    known.entry->declarations++;
}

void set_block_state(Text matrix, long row, long column, Text state) {
    const Matrix known = matrix_named(matrix);
    const uint8_t number = number_of_state(state);
    const auto set = [&](runtime::Entry<TileFigures>& tile) {
        if (tile.id == 0) tile = runtime::add_entry<TileFigures>({.parent = known.entry.id});
        tile->row = row - row % tile_side;
        tile->column = column - column % tile_side;
        const int64_t word = (clock::monotonic() - known.origin) / clock::microsecond << 8 | number;
        const size_t place =
            offsetof(TileFigures, b00) + (row % tile_side * tile_side + column % tile_side) * sizeof word;
        *reinterpret_cast<int64_t*>(reinterpret_cast<char*>(tile.figures) + place) = word;
    };
    const bool is_inside = row >= 0 && column >= 0 &&
                           (known.entry->rows == 0 || (row < known.entry->rows && column < known.entry->columns));
    if (known.entry.id == 0 || number == 0 || !is_inside ||
        !tiles.with(fold(fold(known.entry.id, row / tile_side), column / tile_side), set))
        runtime::count_loss(schema::Loss::regions_not_timed);
}

void forget_blocks() {
    matrices.forget();
    states.forget();
    tiles.forget();
    states_made = 0;
}

}  // namespace parscope::regions
