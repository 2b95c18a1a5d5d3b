// Properties of generated runs: whole, thinned, and on clocks that are wrong.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analysis/made_up_run.hpp"
#include "analysis/mpi/cache/cache.hpp"
#include "analysis/mpi/cache/exchange.hpp"
#include "analysis/mpi/waiting/partition.hpp"
#include "record/channel/settings.hpp"

namespace parscope::made_up {
namespace {

using Random = std::mt19937;

std::vector<std::vector<int>> irregular_neighbours(int ranks, Random& random) {
    std::vector<std::vector<int>> neighbours(ranks);
    for (int a = 0; a < ranks; a++) {
        for (int b = 0; b < a; b++) {
            if (b != a - 1 && random() % 6 != 0) continue;
            neighbours[a].push_back(b);
            neighbours[b].push_back(a);
        }
    }
    return neighbours;
}

void do_anything(Run& run, Random& random, int steps) {
    const auto ranks = static_cast<int>(run.ranks.size());
    const auto neighbours = irregular_neighbours(ranks, random);
    for (int step = 0; step < steps; step++) {
        const auto rank = static_cast<int>(random() % ranks);
        const auto other = static_cast<int>((rank + 1 + random() % (ranks - 1)) % ranks);
        run.compute(rank, random() % 2 == 0 ? "solve/dot" : "assemble",
                    Nanoseconds(1 + random() % (us << random() % 12)));
        switch (random() % 6) {
            case 0: run.send(rank, other); break;
            case 1: run.send(other, rank); break;
            case 2: run.send_synchronously(other, rank); break;
            case 3: run.collective(); break;
            case 4: run.broadcast(other); break;
            default: run.exchange(neighbours);
        }
    }
}

double true_waiting(const Run& run) {
    Nanoseconds waited = 0;
    for (const RankState& rank : run.ranks) waited += rank.waited;
    return seconds(waited);
}

class GeneratedRun : public testing::TestWithParam<int> {};

TEST_P(GeneratedRun, KeepsTheInvariants) {
    Random random(GetParam());
    const bool is_thinned = GetParam() % 3 == 0;
    made_up::Run run(2 + GetParam() % 7, 1, is_thinned ? 1000 : 0);
    do_anything(run, random, 1500);
    for (const Row& row : run.table("sites", table::By::rank)) {
        ASSERT_FALSE(row.is_null("wait_s"));
        EXPECT_GE(std::min(row["wait_s"], row["transfer_s"]), 0);
        EXPECT_NEAR(row["wait_s"] + row["transfer_s"] + row["other_mpi_s"], row["time_s"], 1e-9);
    }
    EXPECT_NEAR(run.sum("waits", "wait_s"), run.sum("mpi", "wait_s"), 1e-7);
    const Row efficiency = run.table("efficiency").front();
    for (const char* factor : {"parallel", "load_balance", "communication", "serialisation", "transfer"}) {
        EXPECT_GT(efficiency[factor], 0);
        EXPECT_LE(efficiency[factor], 1);
    }
    EXPECT_NEAR(efficiency["parallel"],
                efficiency["load_balance"] * efficiency["serialisation"] * efficiency["transfer"], 1e-9);
    const Row summary = run.table("summary").front();
    EXPECT_NEAR(run.sum("critical-path", "time_s"), summary["mpi_span_s"], 1e-7);
    EXPECT_NEAR(run.sum("activity", "mpi_s"), summary["mpi_s"], 1e-7);
    EXPECT_EQ(summary["wait_estimated"] != 0, is_thinned);
    if (is_thinned) return;
    EXPECT_NEAR(run.sum("mpi", "wait_s"), true_waiting(run), 1e-7);
    EXPECT_NEAR(run.sum("activity", "wait_s"), summary["wait_s"], 1e-7);
    for (const Row& call : run.table("events")) {
        EXPECT_LE(call["start_s"], call["wait_end_s"]);
        EXPECT_LE(call["wait_end_s"], call["end_s"]);
    }
}

TEST_P(GeneratedRun, IsAlignedDespiteOffsetAndDrift) {
    Random random(GetParam());
    const int nodes = 2 + GetParam() % 3;
    made_up::Run run(2 * nodes, nodes);
    for (int node = 1; node < nodes; node++) {
        const auto offset =
            static_cast<Nanoseconds>(random() % (us << 4 * (GetParam() % 6))) * (node % 2 == 0 ? 1 : -1);
        const double drift = (static_cast<double>(random() % 200) - 100) * 1e-6;
        run.nodes[node].clock = [=](Nanoseconds time) {
            return time + offset + std::llround(static_cast<double>(time) * drift);
        };
    }
    do_anything(run, random, 1500);
    const std::vector<Row> clocks = run.table("clocks");
    const Nanoseconds middle = run.ranks[0].now / 2;
    for (int node = 1; node < nodes; node++) {
        EXPECT_LT(clocks[node]["uncertainty_s"], 1e-5);
        EXPECT_NEAR(clocks[node]["offset_s"], seconds(middle - run.nodes[node].clock(middle)),
                    clocks[node]["uncertainty_s"] + 1e-7);
    }
    EXPECT_EQ(run.analysis().waiting().losses[schema::Loss::messages_before_sent], 0);
    EXPECT_NEAR(run.sum("mpi", "wait_s"), true_waiting(run), 0.01 * true_waiting(run));
}

// In so many slices, each of which begins to read a quarter of its length early. With `processes`, others do all but
// every N-th.
analysis::Waiting waiting_in_slices(Run& run, int count, size_t processes = 1) {
    const analysis::Analysis& whole = run.analysis();
    const Nanoseconds begin = whole.overview.launch.value_or(0);
    const Nanoseconds length = whole.overview.mpi_span.value_or(0) / count;
    analysis::Plan plan;
    for (int number = 0; number < count; number++) {
        const Nanoseconds from = begin + number * length;
        plan.slices.push_back({{number == 0 ? -model::never : from, number + 1 == count ? model::never : from + length},
                               {number == 0 ? -model::never : from - length / 4}});
    }
    const model::Run streams = model::load_streams(whole.run.path, {});
    const analysis::Profile own_profile(streams);
    analysis::Partition other(streams, own_profile, plan);
    const analysis::Workers workers{
        [&](const std::string& round) { other.join(round); },
        [&](size_t slice) { return slice % processes == 0 ? std::nullopt : std::optional(other.analyse(slice)); }};
    analysis::Partition partition(whole.run, whole.profile(), plan, workers);
    return waiting_of(partition, partition.align(), whole.overview, whole.wait_for_graph());
}

void expect_same_sites(const analysis::Waiting& cut, const analysis::Waiting& whole) {
    EXPECT_EQ(cut.losses.counts, whole.losses.counts);
    ASSERT_EQ(cut.sites.size(), whole.sites.size());
    for (const auto& [site, waited] : whole.sites) {
        EXPECT_NEAR(cut.sites.at(site).wait, waited.wait, 1);
        EXPECT_FALSE(cut.sites.at(site).is_estimated);
    }
}

TEST_P(GeneratedRun, WaitsAsLongInTimeSlicesAsInOne) {
    Random random(GetParam());
    made_up::Run run(3 + GetParam() % 6, 1 + GetParam() % 3);
    do_anything(run, random, 1500);
    const analysis::Waiting& whole = run.analysis().waiting();
    const analysis::Waiting cut = waiting_in_slices(run, 7);
    expect_same_sites(cut, whole);
    EXPECT_NEAR(cut.worlds[0].ideal_span.value_or(0), whole.worlds[0].ideal_span.value_or(-1),
                1e-3 * whole.worlds[0].span);
    EXPECT_FALSE(cut.worlds[0].is_estimated);
}

TEST_P(GeneratedRun, GivesTheSameWhoeverAnalysesWhichTimeSlice) {
    Random random(GetParam());
    made_up::Run run(3 + GetParam() % 6, 1 + GetParam() % 3, GetParam() % 2 == 0 ? 1000 : 0);
    run.nodes.back().clock = [](Nanoseconds time) { return time + 300 * us + time / 20'000; };
    do_anything(run, random, 1000);
    const auto figures = [&](size_t processes) {
        const analysis::Waiting waiting = waiting_in_slices(run, 5, processes);
        std::vector<std::tuple<const model::Process*, std::optional<FunctionId>, double>> all;
        for (const analysis::Wait& wait : waiting.waits) all.emplace_back(wait.cause, wait.function, wait.time);
        for (const analysis::PathPart& part : waiting.critical_path)
            all.emplace_back(part.process, part.function, part.time);
        return std::tuple(all, waiting.worlds[0].ideal_span, waiting.clocks.shifts.back().knots, waiting.losses.counts);
    };
    const auto alone = figures(1);
    EXPECT_GT(std::get<0>(alone).size(), 10);
    for (const size_t processes : {2, 3, 9}) EXPECT_EQ(figures(processes), alone);
}

INSTANTIATE_TEST_SUITE_P(Seeds, GeneratedRun, testing::Range(1, 13));

TEST(TimeSlices, KnowThatAMessageSentLongBeforeWasNotWaitedFor) {
    made_up::Run run(2);
    for (int step = 0; step < 100; step++) {
        run.compute(1, "slow", ms);
        run.send(0, 1);
        if (step % 10 == 0) run.broadcast(0);
    }
    expect_same_sites(waiting_in_slices(run, 5), run.analysis().waiting());
}

TEST(TimeSlices, CallTheIdealSpanAnEstimateWhereRanksDriftApartUnseen) {
    made_up::Run run(2);
    for (const int busy : {0, 1}) {
        for (int step = 0; step < 100; step++) {
            run.call(busy, "MPI_Comm_rank", run.ranks[busy].now + ms);
            run.compute(1 - busy, "work", ms);
        }
        run.collective();
    }
    run.collective();
    EXPECT_TRUE(waiting_in_slices(run, 7).worlds[0].is_estimated);
    EXPECT_FALSE(run.analysis().waiting().worlds[0].is_estimated);
}

TEST(TimeSlices, AreLeftToTheFirstProcessIfAnotherNeverComes) {
    made_up::Run run(2);
    for (int step = 0; step < 270'000; step++) {
        run.compute(step % 2, "work", us);
        run.send(step % 2, 1 - step % 2);
        run.collective();
        if (step % 50'000 == 0) run.take_snapshot();
    }
    const analysis::cache::Effort effort = analysis::cache::lead(run.analysis(), {0, 2, std::chrono::seconds(0)});
    EXPECT_EQ(effort.slices, 2);
    EXPECT_EQ(effort.by_others, 0);
    EXPECT_TRUE(analysis::cache::has_cache(run.analysis().run));
    EXPECT_NEAR(run.sum("mpi", "wait_s"), true_waiting(run), 1e-7);
}

TEST(ManyCauses, AreMergedWithoutLossOfTimeOrOfTheGreatest) {
    analysis::SiteTally site;
    for (int late = 0; late < 100; late++)
        site.causes[{.activity = {late, SiteId(1 + late % 2)}}] = late == 41 ? 500 : 1;
    merge_small_causes(site, 8);
    std::map<SiteId, double> by_site;
    for (const auto& [cause, time] : site.causes) by_site[cause.activity.site] += time;
    EXPECT_LE(site.causes.size(), 8);
    EXPECT_EQ(site.causes.at({.activity = {41, 2}}), 500);
    EXPECT_EQ(by_site, (std::map<SiteId, double>{{1, 50}, {2, 549}}));
}

TEST(ManyRanks, ThatWaitForAnyAreStuckOnlyIfAllAre) {
    for (const int in_calls : {199, 200}) {
        made_up::Run run(200);
        run.collective();
        for (int rank = 0; rank < in_calls; rank++)
            run.stay_in(rank, "MPI_Recv",
                        {{schema::PartKind::receive, {}, rank % 50 == 0 ? schema::any_peer : Rank(rank - 1)}});
        EXPECT_EQ(run.analysis().wait_for_graph().deadlocks.size(), in_calls == 200 ? 1 : 0);
        EXPECT_EQ(run.table("now")[50].text("waits_for"), "0-49, 51-199");
    }
}

TEST(Alignment, HoldsOnManyNodesThatDrift) {
    Random random(1);
    made_up::Run run(60, 60);
    for (Node& node : run.nodes)
        node.clock = [offset = random() % ms, drift = random() % 20](Nanoseconds time) {
            return time + static_cast<Nanoseconds>(offset + time * drift / 1'000'000);
        };
    do_anything(run, random, 600);
    EXPECT_EQ(run.analysis().waiting().losses[schema::Loss::messages_before_sent], 0);
    EXPECT_NEAR(run.sum("mpi", "wait_s"), true_waiting(run), 0.01 * true_waiting(run));
}

TEST(Alignment, FollowsARateThatWanders) {
    Random random(1);
    made_up::Run run(4, 2);
    run.nodes[1].clock = [](Nanoseconds time) {
        return time + std::llround(20e3 * std::sin(static_cast<double>(time) / 2e8));
    };
    do_anything(run, random, 8000);
    EXPECT_EQ(run.analysis().waiting().losses[schema::Loss::messages_before_sent], 0);
    EXPECT_NEAR(run.sum("mpi", "wait_s"), true_waiting(run), 0.01 * true_waiting(run));
}

struct Pattern {
    const char* name;
    int ranks;
    int nodes;
    int delay_every;  // steps
    Nanoseconds delay;
    int reduce_every;
};

void PrintTo(const Pattern& pattern, std::ostream* out) { *out << pattern.name; }

void exchange_halos(Run& run, const Pattern& pattern) {
    Random random(7);
    const auto neighbours = irregular_neighbours(pattern.ranks, random);
    for (int step = 1; step <= (pattern.ranks == 2 ? 100'000 : 30'000); step++) {
        for (int rank = 0; rank < pattern.ranks; rank++)
            run.compute(rank, "sweep", 20 * us + static_cast<Nanoseconds>(random() % (2 * us)));
        if (random() % pattern.delay_every == 0)
            run.compute(1, "refine", pattern.delay / 2 + static_cast<Nanoseconds>(random() % pattern.delay));
        run.exchange(neighbours);
        if (step % pattern.reduce_every == 0) run.collective("MPI_Allreduce");
    }
}

std::pair<double, std::string> top_cause(Run& run) {
    std::map<std::pair<double, std::string>, double> causes;
    for (const Row& row : run.table("waits")) causes[{row["cause_rank"], row.text("cause_function")}] += row["wait_s"];
    return std::ranges::max_element(causes, {}, [](const auto& entry) { return entry.second; })->first;
}

class ThinnedLog : public testing::TestWithParam<Pattern> {};

// Each rank makes more than a hundred times the budget of events.
TEST_P(ThinnedLog, AgreesWithTheFullTrace) {
    made_up::Run traced(GetParam().ranks, GetParam().nodes);
    made_up::Run thinned(GetParam().ranks, GetParam().nodes, 5000);
    exchange_halos(traced, GetParam());
    exchange_halos(thinned, GetParam());
    const double ratio = thinned.sum("mpi", "wait_s") / traced.sum("mpi", "wait_s");
    const double transfer = thinned.table("efficiency")[0]["transfer"] - traced.table("efficiency")[0]["transfer"];
    RecordProperty("waiting", std::to_string(ratio));
    RecordProperty("transfer_factor", std::to_string(transfer));
    EXPECT_NEAR(ratio, 1, 0.1);
    EXPECT_NEAR(transfer, 0, 0.03);
    EXPECT_EQ(top_cause(traced), std::pair(1.0, std::string("refine")));
    EXPECT_EQ(top_cause(thinned), top_cause(traced));
    EXPECT_EQ(thinned.table("waits")[0]["estimated"], 1);
    EXPECT_EQ(thinned.sum("mpi", "calls"), traced.sum("mpi", "calls"));
}

TEST(DefaultBudget, IsGrantedOverTheFirstSecondsAndAChosenOneAtOnce) {
    const Pattern busy{"", 2, 1, 1, 10 * us, 100};
    made_up::Run usual(2, 1, channel::default_budget);
    made_up::Run chosen(2, 1, 2 * channel::default_budget);
    exchange_halos(usual, busy);
    exchange_halos(chosen, busy);
    EXPECT_LT(usual.table("events").size(), chosen.table("events").size() / 3);
    EXPECT_NEAR(usual.sum("mpi", "wait_s") / chosen.sum("mpi", "wait_s"), 1, 0.02);
}

TEST(DefaultBudget, FallsWithManyRanksAndAChosenOneDoesNot) {
    const auto granted = [](std::optional<uint64_t> chosen, int ranks, double age) {
        runtime::Budget budget{.events = chosen.value_or(channel::default_budget), .is_default = !chosen};
        budget.share_out(ranks);
        return budget.granted(age);
    };
    EXPECT_EQ(granted({}, 8, 20), 400'000);
    EXPECT_EQ(granted({}, 32, 20), 100'000);
    EXPECT_EQ(granted({}, 100'000, 20), 25'000);
    EXPECT_EQ(granted({}, 128, 0), 2500);
    EXPECT_EQ(granted(channel::default_budget, 128, 0), 400'000);
}

INSTANTIATE_TEST_SUITE_P(Patterns, ThinnedLog,
                         testing::Values(Pattern{"few_long_on_2", 2, 1, 3000, 50 * ms, 100},
                                         Pattern{"many_short_on_2", 2, 1, 1, 10 * us, 100},
                                         Pattern{"few_long_on_12", 12, 1, 1500, 50 * ms, 100},
                                         Pattern{"many_short_on_12", 12, 1, 1, 10 * us, 100},
                                         Pattern{"middling_on_16_with_rare_collectives", 16, 4, 20, 400 * us, 10'000}));

}  // namespace
}  // namespace parscope::made_up
