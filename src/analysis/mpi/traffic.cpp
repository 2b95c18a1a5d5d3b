// The tables `messages` and `one-sided`. With --ranks they keep the pairs that one of those ranks belongs to.
#include "analysis/columns.hpp"

namespace parscope::analysis::tables {
namespace {

Value peer_or_null(int peer) { return peer < 0 ? Value() : integer(peer); }

template <class Visit>
void for_each_peer(const Query& query, schema::Counted what, Visit visit) {
    for (const RankTime& rank : query.analysis.overview.ranks)
        for (const model::Counter& counter : rank.process->counters)
            if (counter.cell.what == what && (query.includes(*rank.process) || query.includes(counter.cell.key)))
                visit(*rank.process, counter);
}

}  // namespace

Table messages(const Query& query) {
    const Run& run = query.run();
    table::Grouping grouping({world_column(run), id_column("from_rank"), id_column("to_rank"), count_column("messages"),
                              bytes_column("size_bytes")},
                             table::By::nothing, {});
    for_each_peer(query, schema::Counted::messages, [&](const Process& process, const model::Counter& counter) {
        const Value world = integer_or_null(process.world);
        const Value own = integer_or_null(process.rank);
        const int peer = counter.cell.key;
        if (counter.count != 0)
            grouping.add({}, {world, own, peer_or_null(peer), integer(counter.count), integer(counter.sent_bytes)});
        // The receiver speaks for a sender that was not measured.
        const model::World& members = run.worlds[process.world.value_or(0)];
        if (counter.received_count != 0 && (peer < 0 || peer >= members.size || members.ranks[peer] == nullptr))
            grouping.add(
                {}, {world, peer_or_null(peer), own, integer(counter.received_count), integer(counter.received_bytes)});
    });
    return grouping.finish({{"size_bytes", true}});
}

Table one_sided(const Query& query) {
    table::Grouping grouping({world_column(query.run()), id_column("origin_rank"), id_column("target_rank"),
                              count_column("calls"), bytes_column("sent_bytes"), bytes_column("received_bytes")},
                             table::By::nothing, {});
    for_each_peer(query, schema::Counted::one_sided, [&](const Process& process, const model::Counter& counter) {
        grouping.add({}, {integer_or_null(process.world), integer_or_null(process.rank), peer_or_null(counter.cell.key),
                          integer(counter.count), integer(counter.sent_bytes), integer(counter.received_bytes)});
    });
    return grouping.finish({{"calls", true}});
}

constexpr table::TableMeaning about_messages{
    .rows =
        "The communication matrix: a row for each pair of ranks with point-to-point messages from the one to the "
        "other. A peer in another world has a null rank, and such messages have a row from each side. `--ranks` keeps "
        "the pairs that one of those ranks belongs to.",
    .columns = {meanings::world,
                {"from_rank", "id", "The sender's rank in `MPI_COMM_WORLD`."},
                {"to_rank", "id", "The receiver's."},
                {"messages", "count", "The messages that were sent."},
                {"size_bytes", "bytes", "Their bytes in all."}}};

constexpr table::TableMeaning about_one_sided{
    .rows = "A row for each pair of ranks with one-sided (RMA) accesses from the one to the other.",
    .columns = {meanings::world,
                {"origin_rank", "id", "The rank that made the calls, in `MPI_COMM_WORLD`."},
                {"target_rank", "id", "The rank whose window they reached."},
                {"calls", "count", "The puts, gets and accumulations."},
                {"sent_bytes", "bytes", "The bytes that went to the target."},
                {"received_bytes", "bytes", "The bytes that came from it."}}};

const DeclaredTable messages_table({.name = "messages",
                                    .description = "Point-to-point traffic between each two ranks",
                                    .about = about_messages,
                                    .make = messages,
                                    .on_page = {Page::communication},
                                    .probe = schema::Probe::mpi});

const DeclaredTable one_sided_table({.name = "one-sided",
                                     .description = "One-sided traffic between each two ranks",
                                     .about = about_one_sided,
                                     .make = one_sided,
                                     .on_page = {Page::communication},
                                     .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
