// Calls that the library holds up for a rank whose data they do not need, one-sided calls, and local ones.
#include <gtest/gtest.h>

#include "analysis/made_up_run.hpp"

namespace parscope::made_up {
namespace {

using format::Part;
using schema::Needs;
using schema::PartKind;
using schema::Signal;

constexpr uint64_t megabyte = 1 << 20;

// Times are from the return of MPI_Init. Ranks run `work` between their calls.
class Held : public testing::Test {
protected:
    void begin(int ranks, int nodes = 1, uint64_t budget = 0) {
        origin_ = run.emplace(ranks, nodes, budget).ranks[0].now;
    }

    // Parts without a time of posting begin with the call.
    void call(int rank, const std::string& function, Nanoseconds from, Nanoseconds to, std::vector<Part> parts = {}) {
        run->compute(rank, "work", origin_ + from - run->ranks[rank].now);
        for (Part& part : parts) part.posted = origin_ + (part.posted != 0 ? part.posted : from);
        run->call(rank, function, origin_ + to, std::move(parts));
    }

    Part operation(Needs needs, int root, uint64_t bytes, PartKind kind = PartKind::collective,
                   Nanoseconds posted = 0) const {
        return {kind, needs, Rank(root), static_cast<int>(run->ranks.size()), 1, 77, bytes, posted};
    }

    static Part message(PartKind kind, int peer, uint64_t bytes, Nanoseconds posted = 0) {
        return {kind, Needs::all, Rank(peer), 5, 1, 77, bytes, posted};
    }

    static Part neighbour(int rank, Needs needs = Needs::all) {
        return {PartKind::neighbour, needs, Rank(rank), schema::no_tag, 0, 77};
    }

    static Part of_window(PartKind kind, int rank, Signal signal = Signal::shared_unlock, uint64_t bytes = 0) {
        return {kind, Needs::all, Rank(rank), static_cast<int>(signal), 0, 88, bytes};
    }

    Row row_of(int rank, const std::string& function) {
        for (const Row& row : run->table("mpi", table::By::rank))
            if (row["rank"] == rank && row.text("function") == function) return row;
        throw std::out_of_range(function);
    }

    Nanoseconds waited(int rank, const std::string& function) {
        const Row row = row_of(rank, function);
        EXPECT_FALSE(row.is_null("wait_s"));
        return Nanoseconds(std::llround(row["wait_s"] * 1e9));
    }

    // Of the longest wait before MPI_Finalize.
    std::string cause() {
        std::vector<Row> rows = run->table("waits");
        std::erase_if(rows, [](const Row& each) { return each.text("kind") == "finalize"; });
        const Row& row = rows.at(0);
        return row.text("kind") + " " + std::to_string(std::lround(row["cause_rank"])) + " " +
               row.text("cause_function");
    }

    std::optional<made_up::Run> run;

private:
    Nanoseconds origin_ = 0;
};

TEST_F(Held, ASenderWaitsForTheLateRootOfAGatherAndSoDoTheIdealNetworkAndTheCriticalPath) {
    begin(2);
    call(0, "MPI_Gather", 50 * ms, 52 * ms, {operation(Needs::all, 0, 16 * megabyte)});
    call(1, "MPI_Gather", 10 * ms, 52 * ms, {operation(Needs::nobody, 0, 8 * megabyte)});
    run->compute(1, "afterwards", 30 * ms);
    EXPECT_EQ(waited(1, "MPI_Gather"), 40 * ms);
    EXPECT_EQ(cause(), "collective 0 work");
    EXPECT_NEAR(run->table("efficiency").front()["ideal_span_s"], 0.08, 1e-6);
    const Row first = run->table("critical-path").front();
    EXPECT_EQ(first["rank"], 0);
    EXPECT_NEAR(first["time_s"], 0.05, 1e-6);
}

TEST_F(Held, ALateRankInTheTreeOfABroadcastHoldsUpThoseBelowIt) {
    begin(3);
    call(0, "MPI_Bcast", ms, ms + 2 * us, {operation(Needs::nobody, 0, 8)});
    call(1, "MPI_Bcast", 30 * ms, 30 * ms + us, {operation(Needs::root, 0, 8)});
    call(2, "MPI_Bcast", 2 * ms, 30 * ms + 2 * us, {operation(Needs::root, 0, 8)});
    EXPECT_EQ(waited(0, "MPI_Bcast"), 0);
    EXPECT_EQ(waited(2, "MPI_Bcast"), 28 * ms);
    EXPECT_EQ(cause(), "collective 1 work");
}

TEST_F(Held, ARankThatOnlyHappensToComeWhileTheDataFlowsIsNotWaitedFor) {
    begin(3);
    call(0, "MPI_Reduce", ms, 8 * ms, {operation(Needs::all, 0, 8 * megabyte)});
    call(1, "MPI_Reduce", 2 * ms, 4 * ms, {operation(Needs::nobody, 0, 8 * megabyte)});
    call(2, "MPI_Reduce", 3500 * us, 8 * ms, {operation(Needs::nobody, 0, 8 * megabyte)});
    EXPECT_EQ(waited(1, "MPI_Reduce"), 0);
}

TEST_F(Held, ASmallEagerSendToARootIsNoWaitingThoughTheRootComesDuringIt) {
    begin(2);
    call(0, "MPI_Reduce", ms + 2 * us, ms + 5 * us, {operation(Needs::all, 0, 8)});
    call(1, "MPI_Reduce", ms, ms + 4 * us, {operation(Needs::nobody, 0, 8)});
    EXPECT_EQ(waited(1, "MPI_Reduce"), 0);
}

class HeldMessage : public Held {
protected:
    // Rank 0 posts a send at 1 ms and waits for it at `back`. Rank 1 receives from 2 ms until `end`.
    Nanoseconds receive(uint64_t bytes, Nanoseconds back, Nanoseconds end) {
        call(0, "MPI_Isend", ms, ms + us, {message(PartKind::send_posted, 1, bytes)});
        call(0, "MPI_Comm_rank", 2 * ms + us, 2 * ms + 2 * us);
        call(0, "MPI_Wait", back, std::max(back, end) + us, {message(PartKind::send_done, 1, bytes, ms)});
        call(1, "MPI_Recv", 2 * ms, end, {message(PartKind::receive, 0, bytes)});
        return waited(1, "MPI_Recv");
    }

    // Both have received by 1 ms, but rank 0's send ends only at `end`. Rank 1 is back in MPI at `back`.
    Nanoseconds exchange(Nanoseconds back, Nanoseconds end) {
        for (const int rank : {0, 1})
            call(rank, "MPI_Isend", ms - us, ms, {message(PartKind::send_posted, 1 - rank, 1600)});
        for (const int rank : {0, 1})
            call(rank, "MPI_Waitall", rank == 0 ? ms : back, end,
                 {message(PartKind::receive, 1 - rank, 1600, ms - 2 * us),
                  message(PartKind::send_done, 1 - rank, 1600, ms - us)});
        return waited(0, "MPI_Waitall");
    }
};

TEST_F(HeldMessage, AReceiveWaitsUntilTheSenderOfAPostedMessageIsBackInMpi) {
    begin(2);
    EXPECT_EQ(receive(megabyte, 40 * ms, 41 * ms), 38 * ms);
    EXPECT_EQ(cause(), "late_sender 0 work");
}

TEST_F(HeldMessage, AReceiveWaitsForTheSenderThoughAThinnedLogLacksTheSend) {
    begin(2, 1, 100);
    for (int i = 0; i < 900; i++) call(0, "MPI_Iprobe", i * us, i * us + 100);
    call(0, "MPI_Bsend", 900 * us, 901 * us, {message(PartKind::send, 1, megabyte)});
    call(0, "MPI_Iprobe", 40 * ms, 41 * ms);
    call(1, "MPI_Recv", 2 * ms, 41 * ms, {message(PartKind::receive, 0, megabyte)});
    for (const Row& event : run->table("events")) ASSERT_NE(event.text("function"), "MPI_Bsend");
    EXPECT_EQ(waited(1, "MPI_Recv"), 38 * ms);
    EXPECT_EQ(cause(), "late_sender 0 work");
}

TEST_F(HeldMessage, AReceiveThatFetchesItsMessageByItselfDoesNotWait) {
    begin(2);
    EXPECT_EQ(receive(8 * megabyte, 3500 * us, 4 * ms), 0);
    begin(2);
    EXPECT_EQ(receive(8, 40 * ms, 20 * ms), 0);
}

TEST_F(HeldMessage, ASmallSendWaitsForItsReceiverToEmptyABufferButNotForANetwork) {
    begin(2);
    EXPECT_EQ(exchange(ms + 30 * us, ms + 32 * us), 30 * us);
    begin(2, 2);
    EXPECT_EQ(exchange(ms + 30 * us, ms + 32 * us), 0);
}

TEST_F(Held, TheTimeThatAPartnerSpendsInsideMpiIsNoWaiting) {
    begin(2);
    call(1, "MPI_Irecv", us, 2 * us);
    call(0, "MPI_Send", ms, 32 * ms, {message(PartKind::send, 1, megabyte)});
    call(1, "MPI_Sendrecv", 11 * ms, 21 * ms);
    call(1, "MPI_Wait", 31 * ms, 32 * ms, {message(PartKind::receive, 0, megabyte, us)});
    EXPECT_EQ(waited(0, "MPI_Send"), 20 * ms);
}

TEST_F(Held, ACollectiveThatAllHavePostedWaitsForAMemberToBeBackInMpi) {
    for (const int ranks : {3, 100}) {
        begin(ranks);
        for (int rank = 0; rank < ranks; rank++) {
            call(rank, "MPI_Iallreduce", ms - us, ms, {operation(Needs::all, -1, 8, PartKind::collective_posted)});
            call(rank, "MPI_Wait", rank == 1 ? 21 * ms : ms, 22 * ms,
                 {operation(Needs::all, -1, 0, PartKind::collective_done, ms - us)});
        }
        EXPECT_NEAR(run->sum("mpi", "wait_s"), 0.02 * (ranks - 1), 1e-9);
        EXPECT_EQ(cause(), "collective 1 work");
    }
}

TEST_F(Held, ANeighbourhoodCollectiveWaitsOnlyForItsNeighbours) {
    begin(4);
    const Part all = operation(Needs::neighbours, -1, 16);
    call(0, "MPI_Neighbor_alltoall", ms, 20 * ms, {all, neighbour(1)});
    call(1, "MPI_Neighbor_alltoall", 5 * ms, 20 * ms, {all, neighbour(0), neighbour(2)});
    call(2, "MPI_Neighbor_alltoall", 8 * ms, 20 * ms, {all, neighbour(1), neighbour(3, Needs::nobody)});
    call(3, "MPI_Neighbor_alltoall", 19 * ms, 20 * ms, {all, neighbour(2)});
    EXPECT_EQ(waited(0, "MPI_Neighbor_alltoall"), 4 * ms);
    EXPECT_EQ(waited(1, "MPI_Neighbor_alltoall"), 3 * ms);
    EXPECT_EQ(waited(2, "MPI_Neighbor_alltoall"), 11 * ms);
}

TEST_F(Held, AFlushWaitsWhileItsTargetIsOutsideMpi) {
    begin(3);
    call(0, "MPI_Win_flush", ms, 3001 * ms, {of_window(PartKind::target, 1)});
    call(0, "MPI_Win_flush_all", 3002 * ms, 3005 * ms, {of_window(PartKind::target, schema::any_peer)});
    call(1, "MPI_Probe", 3000 * ms, 3010 * ms);
    call(2, "MPI_Probe", 3000 * ms + 500 * us, 3010 * ms);
    EXPECT_EQ(waited(0, "MPI_Win_flush"), 2999 * ms);
    EXPECT_EQ(waited(0, "MPI_Win_flush_all"), 0);
    EXPECT_EQ(cause(), "no_progress 1 work");
    EXPECT_NE(run->table("findings").at(0).text("advice").find("asynchronous progress"), std::string::npos);
}

TEST_F(Held, ALockWaitsForTheUnlockOfAnotherUnlessBothAreShared) {
    for (const Signal held : {Signal::exclusive_unlock, Signal::shared_unlock}) {
        begin(3);
        call(0, "MPI_Probe", us, 50 * ms);
        call(1, "MPI_Win_unlock", 20 * ms, 22 * ms,
             {of_window(PartKind::target, 0, held), of_window(PartKind::signal, 0, held)});
        call(2, "MPI_Win_lock", 2 * ms, 21 * ms, {of_window(PartKind::target, 0)});
        EXPECT_EQ(waited(2, "MPI_Win_lock"), held == Signal::exclusive_unlock ? 18 * ms : 0 * ms);
        if (held == Signal::exclusive_unlock) {
            EXPECT_EQ(cause(), "lock 1 work");
        }
    }
}

TEST_F(Held, AnOriginWaitsForThePostAndItsTargetForTheComplete) {
    begin(2);
    call(0, "MPI_Win_start", ms, 11 * ms, {of_window(PartKind::awaited_signal, 1, Signal::post)});
    call(0, "MPI_Win_complete", 40 * ms, 41 * ms,
         {of_window(PartKind::awaited_signal, 1, Signal::post), of_window(PartKind::signal, 1, Signal::complete)});
    call(1, "MPI_Win_post", 10 * ms, 10 * ms + us, {of_window(PartKind::signal, 0, Signal::post)});
    call(1, "MPI_Win_wait", 12 * ms, 42 * ms, {of_window(PartKind::awaited_signal, 0, Signal::complete)});
    EXPECT_EQ(waited(0, "MPI_Win_start"), 9 * ms);
    EXPECT_EQ(waited(0, "MPI_Win_complete"), 0);
    EXPECT_EQ(waited(1, "MPI_Win_wait"), 28 * ms);
    EXPECT_EQ(cause(), "late_origin 0 work");
}

TEST_F(Held, ALocalCallIsNeitherWaitingNorTransferInAnyTable) {
    begin(1);
    call(0, "MPI_Comm_rank", ms, 4 * ms);
    call(0, "MPI_Win_flush", 4 * ms, 6 * ms);
    EXPECT_EQ(waited(0, "MPI_Comm_rank"), 0);
    EXPECT_TRUE(row_of(0, "MPI_Win_flush").is_null("wait_s"));
    for (const char* name : {"summary", "activity", "mpi", "sites"})
        EXPECT_NEAR(run->sum(name, "transfer_s"), 0, 1e-9) << name;
    for (const char* name : {"summary", "activity"}) EXPECT_NEAR(run->sum(name, "other_mpi_s"), 0.005, 1e-9) << name;
    for (const Row& row : run->table("mpi")) EXPECT_EQ(row["other_mpi_s"], row["time_s"]);
}

}  // namespace
}  // namespace parscope::made_up
