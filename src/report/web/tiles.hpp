// The timeline, cut up for drawing. A tile covers a band of rows and a range of time, and each level's tiles are a
// quarter as long as those above. One with few items lists them all. Any other lists the long ones, sums the rest by
// state in each of its bins, and has finer tiles below it. So has one that lists only some of its samples, each for
// its neighbours too. web/src/timeline/tiles.ts reads them.
#pragma once

#include "report/web/packing.hpp"
#include "report/web/timeline.hpp"

namespace parscope::web {

inline constexpr int tile_bins = 1024;
inline constexpr int tile_children = 4;
inline constexpr int deepest_level = 20;

struct TileKey {
    uint32_t band = 0;
    int level = 0;
    int64_t place = 0;

    TileKey child(int which) const { return {band, level + 1, place * tile_children + which}; }
    std::string name() const;  // "0-2-13"
    static std::optional<TileKey> named(const std::string& name);
};

struct Tile {
    std::string bytes;
    bool is_summed = false;  // its items or its samples
};

// `is_scarce` sums even a tile that could list all, unless that is tiny anyway.
Tile tile_of(const Timeline& timeline, TileKey key, bool is_scarce = false);

bool has_tile(const Timeline& timeline, TileKey key);

struct ChosenTiles {
    std::vector<std::pair<std::string, std::string>> packed;  // by name
    bool is_complete = true;
};

// As many as fit, the coarsest first.
ChosenTiles choose_tiles(const Timeline& timeline, size_t max_bytes);

// Those with too many items to be made while a reader waits, packed, by name.
std::map<std::string, std::string> slow_tiles(const Timeline& timeline);

// Its rows, states and frames. Without `chosen`, any tile can be asked for.
Json index_of(const Timeline& timeline, const analysis::Analysis& analysis, const ChosenTiles* chosen);

}  // namespace parscope::web
