// The timeline and its tiles on made-up runs, the pace of updates, and links.
#include <gtest/gtest.h>

#include <fstream>

#include "analysis/made_up_run.hpp"
#include "analysis/table/format.hpp"
#include "report/web/links.hpp"
#include "report/web/pace.hpp"
#include "report/web/tiles.hpp"
#include "report/web/timeline_stacks.hpp"

namespace parscope::web {
namespace {

using made_up::ms;
using made_up::us;

constexpr size_t plenty = 1 << 30;

void play(made_up::Run& run, int steps) {
    for (int step = 0; step < steps; step++) {
        run.compute(step % 2, "solve", step % 1000 == 0 ? 5 * ms : (1 + step % 17) * us);
        run.send(step % 2, 1 - step % 2);
        if (step % 3 == 0) run.collective();
    }
}

TEST(Numbers, AreSpeltInTextAsOnThePages) {
    const std::map<std::string, std::string (*)(double)> formats = {
        {"duration", table::format_duration}, {"size", table::format_size}, {"percent", table::percent}};
    std::ifstream examples(NUMBERS);
    std::string kind, text;
    for (double number = 0; getline(examples >> kind >> number >> std::ws, text);)
        EXPECT_EQ(formats.at(kind)(number), text);
    EXPECT_TRUE(examples.eof());
}

struct Totals {
    double calls = 0;
    double time = 0;
    double wait = 0;
};

// Of MPI calls, and of those that stand for many.
Totals totals_of(const Timeline& timeline) {
    Totals totals;
    for (const Row& row : timeline.rows) {
        for (size_t lane = Row::summed_lane; lane < row.lanes.size(); lane++) {
            Nanoseconds free = -model::never;
            for (const TimelineItem& item : row.lanes[lane]) {
                EXPECT_LE(std::exchange(free, item.end), item.start);
                totals.calls += timeline.kinds[item.kind].form == Kind::many ? static_cast<double>(item.value) : 1;
                totals.time += (static_cast<double>(item.length()) - item.idle) / 1e9;
                totals.wait += std::max(item.wait, 0.F) / 1e9;
            }
        }
    }
    return totals;
}

// The items, the cells, the arrows and the samples of a tile, each by column.
std::vector<std::vector<std::vector<int64_t>>> columns_of(const Tile& tile) {
    size_t at = 2;
    const auto next = [&] {
        uint64_t bits = 0;
        for (int shift = 0;; shift += 7) {
            const auto byte = static_cast<uint8_t>(tile.bytes.at(at++));
            bits |= uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80) return static_cast<int64_t>(bits >> 1 ^ (0 - (bits & 1)));
        }
    };
    std::vector<std::vector<std::vector<int64_t>>> groups;
    for (const size_t width : {10, 8, 4, 4}) {
        groups.emplace_back(width, std::vector<int64_t>(next()));
        for (std::vector<int64_t>& column : groups.back()) std::ranges::generate(column, next);
    }
    EXPECT_EQ(at, tile.bytes.size());
    return groups;
}

TEST(Timeline, HasEveryCallAndMessageOfTheTables) {
    made_up::Run run(2);
    play(run, 500);
    const Timeline timeline = timeline_of(run.analysis(), plenty);
    const Totals totals = totals_of(timeline);
    EXPECT_EQ(totals.calls, run.sum("mpi", "calls"));
    EXPECT_NEAR(totals.time, run.sum("mpi", "time_s"), 1e-9);
    EXPECT_NEAR(totals.wait, run.sum("mpi", "wait_s"), 1e-7);
    ASSERT_EQ(timeline.arrows.size(), 500);
    EXPECT_EQ(timeline.arrows[1].from, 1);
    EXPECT_EQ(timeline.arrows[1].to, 0);
}

TEST(Timeline, HasTheCriticalPathOfTheTable) {
    made_up::Run run(2);
    play(run, 500);
    const Timeline timeline = timeline_of(run.analysis(), plenty);
    std::array<double, 2> on_rank{};
    for (const made_up::Row& row : run.table("critical-path")) on_rank.at(row["rank"]) += row["time_s"];
    for (const int rank : {0, 1}) {
        Nanoseconds length = 0;
        for (const TimelineItem& stretch : timeline.rows[rank].lanes[Row::path_lane]) length += stretch.length();
        EXPECT_NEAR(seconds(length), on_rank.at(rank), 1e-8);
    }
}

TEST(Timeline, KeepsTheLongCallsAndTheSumsOfTheRestWhenMemoryIsShort) {
    made_up::Run run(2);
    play(run, 20'000);
    const Timeline timeline = timeline_of(run.analysis(), 3000);
    size_t kept = timeline.arrows.size();
    int64_t long_calls = 0;
    for (const Row& row : timeline.rows) {
        kept += row.lanes[Row::summed_lane].size() + row.lanes.back().size();
        long_calls +=
            std::ranges::count_if(row.lanes.back(), [](const TimelineItem& item) { return item.wait > 4 * ms; });
    }
    EXPECT_LE(kept, 3008);
    EXPECT_EQ(long_calls, 20);
    EXPECT_GT(timeline.shortest, 0);
    EXPECT_EQ(totals_of(timeline).calls, run.sum("mpi", "calls"));
    EXPECT_NEAR(totals_of(timeline).time, run.sum("mpi", "time_s"), 1e-5);
}

TEST(Timeline, AccountsForTheCallsThatAThinnedLogLacks) {
    made_up::Run run(2, 1, 1000);
    play(run, 20'000);
    const Timeline timeline = timeline_of(run.analysis(), plenty);
    EXPECT_TRUE(timeline.is_thinned);
    EXPECT_EQ(totals_of(timeline).calls, run.sum("mpi", "calls"));
    EXPECT_NEAR(totals_of(timeline).time, run.sum("mpi", "time_s"), 1e-6);
}

TEST(Timeline, ShowsACallInProgress) {
    made_up::Run run(2);
    run.collective();
    run.stay_in(1, "MPI_Recv", {});
    const Timeline timeline = timeline_of(run.analysis(), plenty);
    const TimelineItem& last = timeline.rows[1].lanes.back().back();
    EXPECT_EQ(timeline.kinds[last.kind].form, Kind::unfinished);
    EXPECT_EQ(last.length(), 2000 * ms);
}

TEST(Tiles, SumToTheTablesAndAreBounded) {
    made_up::Run run(2);
    play(run, 30'000);
    const Timeline timeline = timeline_of(run.analysis(), plenty);
    const Tile root = tile_of(timeline, {});
    ASSERT_TRUE(root.is_summed);
    const auto columns = columns_of(root);
    Totals totals;
    const auto add = [&](int64_t lane, int64_t calls, int64_t time, int64_t wait) {
        if (lane != Row::path_lane)
            totals = {totals.calls + calls, totals.time + seconds(Nanoseconds(time)),
                      totals.wait + seconds(Nanoseconds(wait))};
    };
    const auto &items = columns[0], &cells = columns[1];
    for (size_t i = 0; i < items[0].size(); i++) add(items[1][i], 1, items[4][i], std::max<int64_t>(items[6][i], 0));
    for (size_t i = 0; i < cells[0].size(); i++) add(cells[1][i], cells[4][i], cells[5][i], cells[6][i]);
    EXPECT_EQ(totals.calls, run.sum("mpi", "calls"));
    EXPECT_NEAR(totals.time, run.sum("mpi", "time_s"), 1e-6);
    EXPECT_NEAR(totals.wait, run.sum("mpi", "wait_s"), 1e-6);
    EXPECT_LE(items[0].size() + cells[0].size(), 2 * tile_bins * timeline.states.size());

    const auto size_of = [](const ChosenTiles& tiles) {
        size_t bytes = 0;
        for (const auto& [name, data] : tiles.packed) bytes += data.size();
        return bytes;
    };
    const ChosenTiles all = choose_tiles(timeline, plenty);
    const ChosenTiles few = choose_tiles(timeline, size_of(all) - 1);
    EXPECT_TRUE(all.is_complete);
    EXPECT_FALSE(few.is_complete);
    ASSERT_FALSE(few.packed.empty());
    EXPECT_EQ(few.packed.front(), all.packed.front());
    EXPECT_LT(size_of(few), size_of(all));
}

// The seconds of a tile's samples that end in each function.
std::map<std::string, double> sampled_in(const Timeline& timeline, const model::Code& code, const Tile& tile) {
    const auto samples = columns_of(tile)[3];
    std::map<std::string, double> times;
    for (size_t i = 0; i < samples[0].size(); i++) {
        const FunctionId function = timeline.frames.at(samples[3][i]).function;
        times[function == 0 ? "rare" : code.name_of(function)] += static_cast<double>(samples[2][i]) / 1e6;
    }
    return times;
}

TEST(Tiles, KeepTheSharesOfSamplesThatTheyThinOut) {
    made_up::Run run(1);
    run.sample_period = ms;
    for (int step = 0; step < 2000; step++) {
        run.compute(0, "step/forces", 3 * ms);
        run.compute(0, "step/move", ms);
    }
    run.compute(0, "output/format/digits", 5 * ms);
    const analysis::Analysis& analysis = run.analysis();
    Timeline timeline = timeline_of(analysis, plenty);
    const Tile thin = tile_of(timeline, {}, true);
    ASSERT_TRUE(thin.is_summed);
    EXPECT_EQ(columns_of(thin)[3][0].size(), 1000);
    std::map<std::string, double> times = sampled_in(timeline, analysis.run.code, thin);
    EXPECT_NEAR(times["forces"], 6, 0.2);
    EXPECT_NEAR(times["forces"] + times["move"] + times["digits"], 8.005, 1e-6);

    keep_heaviest_frames(timeline, 5);
    times = sampled_in(timeline, analysis.run.code, tile_of(timeline, {0, 3, 63}));
    EXPECT_NEAR(times["rare"], 0.005, 1e-9);
    EXPECT_FALSE(times.contains("digits"));
}

TEST(Tiles, HaveOneNameEach) {
    EXPECT_EQ(TileKey::named("3-2-15").value_or(TileKey()).place, 15);
    for (const char* name : {"", "1", "1-2", "1-2-", "1-2-03", "1-2-3-4", "a-2-3", "1-2-99999999999999999999"})
        EXPECT_FALSE(TileKey::named(name)) << name;
}

// The share of a core that a day of updates takes, where each tier always costs the same.
double share_at(std::array<double, 3> costs) {
    constexpr int day = 86'400;
    Pace pace(std::nullopt);
    double used = 0;
    for (int second = 0; second < day; second++) {
        if (!pace.is_due(Tier::quick, second)) continue;
        for (const Tier tier : all_tiers) {
            if (!pace.is_due(tier, second)) continue;
            pace.renew(tier, second);
            pace.charge(tier, costs.at(static_cast<size_t>(tier)));
            used += costs.at(static_cast<size_t>(tier));
        }
    }
    return used / day;
}

TEST(Pace, CostsUnderOnePercentWhateverAnUpdateCosts) {
    for (const double cost : {0.001, 0.02, 0.5, 10.0}) EXPECT_LT(share_at({cost, 3 * cost, 5 * cost}), 0.01) << cost;
}

TEST(Pace, FollowsTheJobUnlessItIsSet) {
    Pace pace(std::nullopt);
    for (const auto& [length, interval] : {std::pair(20, 1), {3000, 10}, {3 * 86'400, 60}}) {
        pace.follow(length);
        EXPECT_EQ(pace.interval(), interval);
    }
    Pace set(0.5);
    set.follow(3000);
    set.charge(Tier::quick, 1);
    EXPECT_EQ(set.interval(), 0.5);
}

TEST(Pace, ReachesASetIntervalByStepsFromTheRanksStart) {
    Pace pace(300);
    pace.start_over(0);
    std::vector<int> updates;
    for (int second = 0; second < 1000; second++) {
        if (!pace.is_due(Tier::quick, second)) continue;
        pace.renew(Tier::quick, second);
        updates.push_back(second);
    }
    EXPECT_EQ(updates, (std::vector{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 812}));
}

TEST(Links, HaveATitleAndASafeAddress) {
    const auto words = [](const char* text) {
        const std::optional<Link> link = link_in(text);
        return link ? link->title + '|' + link->address : "refused";
    };
    EXPECT_EQ(words("https://a.example/?q=1"), "https://a.example/?q=1|https://a.example/?q=1");
    EXPECT_EQ(words(" Case n=4 = HTTP://a.example/?q=1\r"), "Case n=4|HTTP://a.example/?q=1");
    for (const char* text : {"javascript:alert(1)", "Notes=data:text/html,x", "Notes", "Notes=", "https://"})
        EXPECT_EQ(words(text), "refused");
}

}  // namespace
}  // namespace parscope::web
