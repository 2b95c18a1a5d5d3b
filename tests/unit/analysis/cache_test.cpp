// What `parscope analyze` leaves in a run, and what a reader makes of it.
#include "analysis/mpi/cache/cache.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "analysis/made_up_run.hpp"
#include "analysis/mpi/cache/results.hpp"
#include "analysis/tables.hpp"
#include "store/model/sealed.hpp"

namespace parscope::made_up {
namespace {

namespace cache = analysis::cache;
using analysis::Basis;
using analysis::Waiting;

// Rank 1 waits 50 ms, on a node whose clock is behind.
class CachedRun : public testing::Test {
protected:
    CachedRun() {
        made.nodes[1].clock = [](Nanoseconds time) { return time - 300 * us; };
        made.compute(0, "prepare", 50 * ms);
        made.send(0, 1);
        made.take_snapshot();
        made.compute_all("solve", 20 * ms);
        made.collective();
        sound = made.analysis().waiting();
    }

    const model::Run& run() { return made.analysis().run; }

    // Without any time to read the log, all waiting is from the cache.
    analysis::Analysis reader() { return analysis::Analysis(run(), {0}); }

    // With the right seal and checksums, so that only the reader's own checks stand in the way.
    void plant(std::string_view bytes) { model::write_sealed(cache::cache_of(run()), cache::seal_of(run()), bytes); }

    made_up::Run made{2, 2};
    Waiting sound;
};

TEST_F(CachedRun, IsUsedOnlyWithTheSealOfThisBuild) {
    const std::string bytes = cache::pack(sound, run());
    plant(bytes);
    ASSERT_NE(reader().cached_waiting(), nullptr);
    EXPECT_EQ(cache::pack(reader().waiting(), run()), bytes);

    std::string seal = cache::seal_of(run());
    const size_t hash = seal.find(cache::source_hash);
    ASSERT_NE(hash, std::string::npos);
    seal[hash] = seal[hash] == '0' ? '1' : '0';
    ASSERT_TRUE(model::write_sealed(cache::cache_of(run()), seal, bytes));
    EXPECT_FALSE(cache::has_cache(run()));
    EXPECT_TRUE(reader().waiting().is_unread());
}

TEST_F(CachedRun, IsRefusedIfItsContentIsCutOrGoesOn) {
    const std::string bytes = cache::pack(sound, run());
    for (size_t size = 0; size < bytes.size(); size++)
        EXPECT_FALSE(cache::unpack_waiting(bytes.substr(0, size), run())) << size;
    EXPECT_FALSE(cache::unpack_waiting(bytes + '\0', run()));
}

TEST_F(CachedRun, IsRefusedIfANumberIsOutOfRange) {
    constexpr Nanoseconds huge = std::numeric_limits<Nanoseconds>::max();
    const std::function<void(Waiting&)> faults[] = {
        [&](Waiting& bad) { bad.interval_ends.back() = huge; },
        [&](Waiting& bad) { bad.interval_ends.front() = -huge; },
        [&](Waiting& bad) { std::ranges::reverse(bad.interval_ends); },
        [&](Waiting& bad) { bad.logged.begin()->second.pop_back(); },
        [&](Waiting& bad) { bad.worlds[0].span = huge; },
        [&](Waiting& bad) {
            bad.clocks.shifts[1].range = {-huge, huge};
        },
        [&](Waiting& bad) {
            bad.clocks.shifts[1].range = {5, 5};
        },
        [&](Waiting& bad) { bad.clocks.shifts[1].knots.at(3) = 1e300; },
        [&](Waiting& bad) { bad.clocks.shifts[1].knots.pop_back(); },
        [&](Waiting& bad) { bad.clocks.fits.pop_back(); },
        [&](Waiting& bad) { bad.waits[0].time = NAN; },
        [&](Waiting& bad) { bad.waits[0].kind = analysis::WaitKind{99}; },
        [&](Waiting& bad) { bad.waits[0].waiter.site = SiteId(run().code.sites.size()); },
        [&](Waiting& bad) { bad.waits[0].function = FunctionId(run().code.functions.size()); },
        [&](Waiting& bad) { bad.critical_path[0].process = nullptr; }};
    for (const auto& fault : faults) {
        Waiting bad = sound;
        fault(bad);
        plant(cache::pack(bad, run()));
        EXPECT_EQ(reader().cached_waiting(), nullptr) << &fault - faults;
    }
}

TEST_F(CachedRun, GivesTablesOrIsIgnoredWhicheverByteIsFlipped) {
    const std::string bytes = cache::pack(sound, run());
    size_t ignored = 0;
    for (size_t at = 0; at < bytes.size(); at++) {
        std::string flipped = bytes;
        flipped[at] = static_cast<char>(flipped[at] ^ (at % 2 == 0 ? 0xff : 0x40));
        plant(flipped);
        const analysis::Analysis analysis = reader();
        if (analysis.cached_waiting() == nullptr) {
            ignored++;
            continue;
        }
        for (const analysis::TableKind& kind : analysis::table_kinds())
            EXPECT_NO_THROW(if (kind.basis != Basis::records) kind({analysis})) << kind.name << ' ' << at;
    }
    EXPECT_GT(ignored, 0);
    EXPECT_LT(ignored, bytes.size());
}

TEST_F(CachedRun, HasACaveatOfDamageWhateverWasAskedBefore) {
    sound.losses[schema::Loss::damaged_blocks] = 1;
    cache::write_cache(run(), sound, true);
    for (const Basis basis : {Basis::clocks, Basis::waiting})
        EXPECT_EQ(reader().caveat(basis),
                  "The cached analysis of waiting is incomplete: some blocks of events were damaged.");
    const analysis::Analysis analysis = reader();
    analysis.waiting();
    EXPECT_EQ(analysis.caveat(Basis::records), "");
}

using UnreadRun = CachedRun;

TEST_F(UnreadRun, HasACaveatOnlyOfWaitingWhateverWasAskedBefore) {
    const analysis::Analysis analysis = reader();
    EXPECT_EQ(analysis.caveat(Basis::waiting),
              "The log of 6 calls is too long to read now, so waiting is not separated from transfer.");
    EXPECT_EQ(analysis.caveat(Basis::clocks) + analysis.caveat(Basis::records), "");
    EXPECT_EQ(made.analysis().caveat(Basis::waiting), "");
}

TEST_F(UnreadRun, ChangesOnlyTheTablesThatDeclareWaitingAsTheirBasis) {
    const analysis::Analysis unread = reader();
    for (const analysis::TableKind& kind : analysis::table_kinds())
        EXPECT_TRUE(kind.basis == Basis::waiting || kind({unread}).rows == kind({made.analysis()}).rows) << kind.name;
}

}  // namespace
}  // namespace parscope::made_up
