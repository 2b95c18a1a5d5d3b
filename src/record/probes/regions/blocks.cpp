#include "record/probes/regions/blocks.hpp"

#include "record/probes/regions/known.hpp"
#include "record/runtime/series.hpp"
#include "schema/regions.hpp"

namespace parscope::regions {
namespace {

using schema::tile_side;

struct Matrix {
    runtime::Series<schema::Matrix> series;
    Nanoseconds origin;
};

constinit Known<Matrix, 64> matrices;
constinit Known<uint8_t, 255> states;
constinit Known<runtime::Series<schema::Blocks>, 6000> tiles;
constinit std::atomic<uint8_t> states_made{0};

// Its series' id is 0 if there is no room.
Matrix matrix_named(Text name) {
    Matrix found{};
    matrices.with(hash_of(name), [&](Matrix& matrix) {
        if (matrix.series.id == 0) {
            matrix = {runtime::add_series<schema::Matrix>({.labels = {as_kept(name)}}), clock::monotonic()};
            matrix.series->origin = runtime::ticks();
        }
        found = matrix;
    });
    return found;
}

uint8_t number_of_state(Text name) {
    uint8_t found = 0;
    states.with(hash_of(name), [&](uint8_t& number) {
        if (number == 0)
            runtime::add_series<schema::BlockState>({.labels = {as_kept(name)}})->number = number = ++states_made;
        found = number;
    });
    return found;
}

}  // namespace

void declare_blocks(Text matrix, long rows, long columns) {
    const Matrix known = rows > 0 && columns > 0 ? matrix_named(matrix) : Matrix{};
    if (known.series.id == 0) return runtime::count_loss(schema::Loss::regions_not_timed);
    known.series->rows = rows;
    known.series->columns = columns;
    known.series->declared = (clock::monotonic() - known.origin) / clock::microsecond;
    known.series->declarations++;
}

void set_block_state(Text matrix, long row, long column, Text state) {
    const Matrix known = matrix_named(matrix);
    const uint8_t number = number_of_state(state);
    const auto set = [&](runtime::Series<schema::Blocks>& tile) {
        if (tile.id == 0) tile = runtime::add_series<schema::Blocks>({.parent = known.series.id});
        tile->row = row - row % tile_side;
        tile->column = column - column % tile_side;
        const int64_t microseconds = (clock::monotonic() - known.origin) / clock::microsecond;
        tile->b[row % tile_side * tile_side + column % tile_side] = schema::BlockSetting{microseconds, number}.pack();
    };
    const bool is_inside = row >= 0 && column >= 0 &&
                           (known.series->rows == 0 || (row < known.series->rows && column < known.series->columns));
    if (known.series.id == 0 || number == 0 || !is_inside ||
        !tiles.with(fold(fold(known.series.id, row / tile_side), column / tile_side), set))
        runtime::count_loss(schema::Loss::regions_not_timed);
}

void forget_blocks() {
    matrices.forget();
    states.forget();
    tiles.forget();
    states_made = 0;
}

}  // namespace parscope::regions
