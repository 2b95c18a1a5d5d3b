#include "report/web/tiles.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "analysis/parallel.hpp"
#include "store/model/streams.hpp"

namespace parscope::web {
namespace {

constexpr size_t max_listed = 40'000;
constexpr size_t max_listed_if_scarce = 2'000;
constexpr size_t max_arrows_in_summed = 2'000;
constexpr size_t min_samples_in_row = 250;

// Rows of whole numbers, stored by column as their count and then the numbers, seven bits to a byte.
template <size_t width>
class Columns {
public:
    void add(const std::array<int64_t, width>& row) {
        for (size_t i = 0; i < width; i++) columns_[i].add_signed(row[i]);
        rows_++;
    }

    void append_to(std::string& bytes) const {
        format::ColumnWriter count;
        count.add_signed(rows_);
        bytes += count.bytes();
        for (const format::ColumnWriter& column : columns_) bytes += column.bytes();
    }

private:
    std::array<format::ColumnWriter, width> columns_;
    int64_t rows_ = 0;
};

class TileMaker {
public:
    TileMaker(const Timeline& timeline, TileKey key)
        : timeline_(timeline),
          first_row_(key.band * band_rows),
          end_row_(std::min<size_t>(first_row_ + band_rows, timeline.rows.size())),
          is_deepest_(key.level == deepest_level) {
        const double length = static_cast<double>(timeline.range.length()) / std::pow(tile_children, key.level);
        from_ = static_cast<double>(timeline.range.from) + length * static_cast<double>(key.place);
        to_ = from_ + length;
        bin_ = length / tile_bins;
    }

    size_t count() const {
        size_t count = 0;
        for (size_t row = first_row_; row < end_row_; row++)
            for (const Lane& lane : timeline_.rows[row].lanes) count += within(lane).size();
        return count;
    }

    Tile make(size_t limit) {
        const bool has_finer = bin_ > 1 && !is_deepest_;
        bool is_summed = count() > limit && has_finer;
        for (size_t row = first_row_; row < end_row_; row++)
            for (size_t lane = 0; lane < timeline_.rows[row].lanes.size(); lane++) add_lane(row, lane, is_summed);
        const bool has_arrows = add_arrows(is_summed ? max_arrows_in_summed : 4 * max_listed);
        const size_t share = std::max(limit / 2 / (end_row_ - first_row_), min_samples_in_row);
        for (size_t row = first_row_; row < end_row_; row++)
            is_summed |= add_samples(row, has_finer ? share : SIZE_MAX);
        Tile tile{{static_cast<char>(is_summed), static_cast<char>(has_arrows)}, is_summed};
        items_.append_to(tile.bytes);
        cells_.append_to(tile.bytes);
        arrows_.append_to(tile.bytes);
        samples_.append_to(tile.bytes);
        return tile;
    }

private:
    struct Sum {
        uint32_t state = 0;
        int64_t calls = 0;
        double time = 0;
        double wait = 0;
        int64_t unknown = 0;  // calls whose waiting is not known
    };

    std::span<const TimelineItem> within(const Lane& lane) const {
        const auto first =
            std::ranges::partition_point(lane, [&](const TimelineItem& item) { return item.end < from_; });
        return {first,
                std::partition_point(first, lane.end(), [&](const TimelineItem& item) { return item.start <= to_; })};
    }

    void add_lane(int64_t row, int64_t lane, bool is_summed) {
        for (const TimelineItem& item : within(timeline_.rows[row].lanes[lane])) {
            if (is_summed && static_cast<double>(item.length()) < 2 * bin_) {
                add_to_bins(item);
                continue;
            }
            items_.add({row, lane, item.kind, item.start - std::exchange(previous_end_, item.end), item.length(),
                        std::llround(item.idle), std::llround(item.wait), item.peer, item.tag,
                        static_cast<int64_t>(item.value)});
        }
        for (int64_t bin = 0; is_summed && bin < tile_bins; bin++) {
            std::ranges::sort(bins_[bin], {}, &Sum::state);
            for (const Sum& sum : bins_[bin])
                cells_.add({row, lane, sum.state, bin - std::exchange(previous_bin_, bin), sum.calls,
                            std::llround(sum.time), std::llround(sum.wait), sum.unknown});
            bins_[bin].clear();
        }
    }

    // An item is counted where it starts, and its time where that passes. Waiting comes first in a call.
    void add_to_bins(const TimelineItem& item) {
        const Kind& kind = timeline_.kinds[item.kind];
        const double start = static_cast<double>(item.start) - from_;
        const auto length = static_cast<double>(item.length());
        const double density = item.idle > 0 ? std::max(1 - item.idle / length, 1e-9) : 1;
        const double wait = std::max(item.wait, 0.F);
        const double wait_end = start + (item.idle > 0 ? wait / density : wait);
        const int first = start < 0 ? -1 : static_cast<int>(start / bin_);
        for (int bin = std::max(first, 0); bin < tile_bins && (bin == first || bin * bin_ < start + length); bin++) {
            auto sum = std::ranges::find(bins_[bin], kind.state, &Sum::state);
            if (sum == bins_[bin].end()) sum = bins_[bin].insert(sum, {kind.state});
            const double from = std::max(start, bin * bin_);
            const double to = std::min(start + length, (bin + 1) * bin_);
            const int64_t calls = bin != first ? 0 : kind.form == Kind::many ? static_cast<int64_t>(item.value) : 1;
            sum->calls += calls;
            sum->unknown += item.wait < 0 ? calls : 0;
            sum->time += density * (to - from);
            sum->wait += density * std::max(std::min(to, wait_end) - from, 0.0);
        }
    }

    // All that touch the band, or else none.
    bool add_arrows(size_t limit) {
        const auto is_here = [&](uint32_t row) { return row >= first_row_ && row < end_row_; };
        std::vector<const Arrow*> chosen;
        for (auto arrow =
                 std::ranges::partition_point(timeline_.arrows, [&](const Arrow& any) { return any.received < from_; });
             arrow != timeline_.arrows.end() && arrow->received - timeline_.longest_flight <= to_; ++arrow) {
            if (arrow->sent <= to_ && (is_here(arrow->from) || is_here(arrow->to))) chosen.push_back(&*arrow);
            if (chosen.size() > limit) return false;
        }
        Nanoseconds previous = 0;
        for (const Arrow* arrow : chosen)
            arrows_.add({arrow->from, arrow->to, arrow->received - std::exchange(previous, arrow->received),
                         arrow->received - arrow->sent});
        return true;
    }

    // Of too many, one stands for each few in a row, and it returns true. Times are in microseconds.
    bool add_samples(int64_t row, size_t limit) {
        const std::vector<StackSample>& all = timeline_.rows[row].samples;
        const auto first = std::ranges::partition_point(all, [&](const StackSample& one) { return one.time < from_; });
        const std::span samples(
            first, std::partition_point(first, all.end(), [&](const StackSample& one) { return one.time <= to_; }));
        const size_t count = std::min(samples.size(), limit);
        for (size_t i = 0; i < count; i++) {
            const size_t begin = i * samples.size() / count;
            const std::span few = samples.subspan(begin, (i + 1) * samples.size() / count - begin);
            double weight = 0;
            for (const StackSample& sample : few) weight += sample.weight;
            // By the golden ratio, which falls in with no period of the program's.
            const double place = std::fmod(0.6180339887498949 * static_cast<double>(i), 1);
            const StackSample& sample = few[static_cast<size_t>(place * static_cast<double>(few.size()))];
            const int64_t time = sample.time / 1000;
            samples_.add({row, time - std::exchange(previous_sample_, time),
                          std::llround(weight / timeline_.unit_of_weight), sample.frame});
        }
        return count < samples.size();
    }

    const Timeline& timeline_;
    size_t first_row_;
    size_t end_row_;
    bool is_deepest_;
    double from_ = 0;
    double to_ = 0;
    double bin_ = 0;
    std::array<std::vector<Sum>, tile_bins> bins_;
    Columns<10> items_;
    Columns<8> cells_;
    Columns<4> arrows_;
    Columns<4> samples_;
    int64_t previous_sample_ = 0;
    Nanoseconds previous_end_ = 0;
    int64_t previous_bin_ = 0;
};

std::vector<TileKey> coarsest_keys(const Timeline& timeline) {
    std::vector<TileKey> keys;
    for (uint32_t band = 0; has_tile(timeline, {band}); band++) keys.push_back({band});
    return keys;
}

struct Level {
    ChosenTiles tiles;
    std::vector<TileKey> below;
    size_t bytes = 0;
};

Level make_level(const Timeline& timeline, const std::vector<TileKey>& keys, size_t room, bool is_scarce) {
    constexpr size_t wrapping = 80;
    Level level;
    for (const TileKey key : keys) {
        const Tile tile = tile_of(timeline, key, is_scarce);
        std::string small = packed(tile.bytes);
        level.tiles.is_complete = level.bytes + small.size() + wrapping <= room;
        if (!level.tiles.is_complete) break;
        level.bytes += small.size() + wrapping;
        level.tiles.packed.emplace_back(key.name(), std::move(small));
        for (int child = 0; tile.is_summed && child < tile_children; child++) level.below.push_back(key.child(child));
    }
    return level;
}

}  // namespace

std::string TileKey::name() const { return fmt::format("{}-{}-{}", band, level, place); }

std::optional<TileKey> TileKey::named(const std::string& name) {
    TileKey key;
    const char* at = name.data();
    const char* const end = at + name.size();
    const auto read = [&](auto& number) { at = std::min(std::from_chars(at, end, number).ptr + 1, end); };
    read(key.band);
    read(key.level);
    read(key.place);
    return key.name() == name ? std::optional(key) : std::nullopt;
}

bool has_tile(const Timeline& timeline, TileKey key) {
    return uint64_t{key.band} * band_rows < timeline.rows.size() && key.level >= 0 && key.level <= deepest_level &&
           key.place >= 0 && static_cast<double>(key.place) < std::pow(tile_children, key.level);
}

Tile tile_of(const Timeline& timeline, TileKey key, bool is_scarce) {
    return TileMaker(timeline, key).make(is_scarce ? max_listed_if_scarce : max_listed);
}

ChosenTiles choose_tiles(const Timeline& timeline, size_t max_bytes) {
    ChosenTiles chosen;
    std::vector<TileKey> keys = coarsest_keys(timeline);
    while (!keys.empty() && chosen.is_complete) {
        Level level = make_level(timeline, keys, max_bytes, false);
        if (!level.tiles.is_complete) {
            // A coarser picture of all is worth more than a sharp one of a part.
            Level coarse = make_level(timeline, keys, max_bytes, true);
            if (coarse.tiles.packed.size() > level.tiles.packed.size()) level = std::move(coarse);
        }
        std::ranges::move(level.tiles.packed, std::back_inserter(chosen.packed));
        chosen.is_complete = level.tiles.is_complete;
        max_bytes -= level.bytes;
        keys = std::move(level.below);
    }
    return chosen;
}

std::map<std::string, std::string> slow_tiles(const Timeline& timeline) {
    constexpr size_t quickly_summed = 500'000;
    std::vector<TileKey> keys = coarsest_keys(timeline);
    std::vector<TileKey> slow;  // the coarsest first, which take longest
    for (size_t i = 0; i < keys.size(); i++) {
        const TileKey key = keys[i];
        if (!has_tile(timeline, key) || TileMaker(timeline, key).count() <= quickly_summed) continue;
        slow.push_back(key);
        for (int child = 0; child < tile_children; child++) keys.push_back(key.child(child));
    }
    std::map<std::string, std::string> tiles;
    for (const TileKey key : slow) tiles[key.name()];
    analysis::parallel_for(slow.size(), analysis::usable_cores(),
                           [&](size_t i) { tiles.at(slow[i].name()) = packed(tile_of(timeline, slow[i]).bytes); });
    return tiles;
}

}  // namespace parscope::web
