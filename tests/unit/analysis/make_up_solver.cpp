// Writes the run of a solver on a square of ranks, of any size, for the figures in docs/scale.md. In each step a rank
// exchanges with four neighbours, and joins a collective call of its row and one of the world. Every fourth step has a
// broadcast. The nodes' clocks are up to 0.2 ms apart, and one rank has 8 ms more work in each step.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include "analysis/made_up_run.hpp"

namespace parscope::made_up {
namespace {

constexpr const char* usage =
    "Usage: make_up_solver RUN RANKS NODES STEPS SNAPSHOTS SEED [hang] [like REAL_RUN]\n"
    "With `hang`, the late rank at last waits for a message that never comes, and the others for it.\n"
    "With `like`, each rank and node has the files, allocations, usage and software of the real run's first.\n";

// The series of a real run's first node and first rank, with their counts and levels.
struct RealSeries {
    explicit RealSeries(const format::Path& run) {
        std::map<uint32_t, format::Ledger> processes;
        std::optional<uint32_t> first;
        for_each_update(format::read_node_frames(format::node_logs(run).at(0)),
                        [&](const format::Update& update, auto) {
                            types.insert(types.end(), update.forms.begin(), update.forms.end());
                            add(node, update.ledger);
                            for (const format::ProcessUpdate& news : update.processes) {
                                add(processes[news.id], news.ledger);
                                if (!first && news.process && news.process->mpi) first = news.id;
                            }
                        });
        rank = processes[first.value()];
    }

    // Times would be those of another run.
    void add(format::Ledger& all, const format::Ledger& more) const {
        for (format::Entry series : more.entries) {
            series.location = 0;
            all.entries.push_back(series);
        }
        for (auto word = more.changes.begin(); word != more.changes.end();) {
            all.changes.push_back(*word++);
            for (const schema::FigureKind kind : types[all.entries[all.changes.back() - 1].form - 1].kinds) {
                all.changes.push_back(kind == schema::FigureKind::count || kind == schema::FigureKind::level ? *word
                                                                                                             : 0);
                word++;
            }
        }
    }

    // One more snapshot of those that keep a history.
    format::Ledger unchanged(const format::Ledger& all) const {
        format::Ledger snapshot;
        for (size_t i = 0; i < all.entries.size(); i++) {
            const format::Form& type = types[all.entries[i].form - 1];
            if (!type.keeps_history) continue;
            snapshot.changes.push_back(i + 1);
            snapshot.changes.resize(snapshot.changes.size() + type.kinds.size());
        }
        return snapshot;
    }

    std::vector<format::Form> types;
    format::Ledger node;
    format::Ledger rank;
};

class Solver {
public:
    Solver(int ranks, int nodes, unsigned seed)
        : run(ranks, nodes), late_(static_cast<int>(5L * ranks / 7)), neighbours_(ranks), random_(seed) {
        const auto side = static_cast<int>(std::sqrt(ranks));
        rows_.resize((ranks + side - 1) / side);
        for (int rank = 0; rank < ranks; rank++) {
            for (const int other : {rank - side, rank - 1, rank + 1, rank + side})
                if (other >= 0 && other < ranks) neighbours_[rank].push_back(other);
            rows_[rank / side].push_back(rank);
            run.ranks[rank].node = static_cast<size_t>(rank) * nodes / ranks;
            run.ranks[rank].thread.cpus = std::to_string(rank % ((ranks + nodes - 1) / nodes));
        }
        for (Node& node : run.nodes) {
            node.facts.cores.resize((ranks + nodes - 1) / nodes);
            std::iota(node.facts.cores.begin(), node.facts.cores.end(), 0);
            node.clock = [offset = random_time(200 * us)](Nanoseconds time) { return time + offset; };
        }
        run.sample_period = 3989 * us;
        run.samples_calls = true;
    }

    void step(int number) {
        for (int rank = 0; rank < std::ssize(run.ranks); rank++) {
            run.compute(rank, "step/assemble/integrate", 3 * ms + random_time(300 * us));
            run.compute(rank, "step/assemble/memcpy", ms);
            if (rank == late_) run.compute(rank, "step/assemble/refine", 8 * ms);
        }
        run.caller = "halo";
        run.exchange(neighbours_);
        for (int rank = 0; rank < std::ssize(run.ranks); rank++)
            run.compute(rank, "step/solve/multiply", 4 * ms + random_time(400 * us));
        run.caller = "sum_rows";
        for (const std::vector<int>& row : rows_) run.collective("MPI_Allgather", row);
        run.compute_all("step/solve/dot", ms);
        run.caller = "residual";
        run.collective("MPI_Allreduce");
        run.caller = "control";
        if (number % 4 == 0) run.broadcast(0);
        for (RankState& rank : run.ranks) rank.thread.cpu_ns = rank.facts.user_ns = rank.now;
    }

    void hang(int steps) {
        const auto size = static_cast<int>(run.ranks.size());
        const auto next = static_cast<uint32_t>(steps + (steps + 3) / 4 + 1);
        const uint64_t world = run.message(schema::PartKind::send, 0, 0).communicator;
        run.caller = "residual";
        for (int rank = 0; rank < size; rank++) {
            run.stay_in(rank, rank == late_ ? "MPI_Recv" : "MPI_Allreduce",
                        {rank == late_ ? format::Awaited{schema::PartKind::receive, {}, 0, 9, 0, world}
                                       : format::Awaited{schema::PartKind::collective, {}, -1, size, next, world}});
        }
    }

    Run run;

private:
    Nanoseconds random_time(Nanoseconds limit) { return static_cast<Nanoseconds>(random_() % limit); }

    int late_;
    std::vector<std::vector<int>> neighbours_;
    std::vector<std::vector<int>> rows_;
    std::mt19937 random_;
};

void write(const std::vector<std::string>& words) {
    const int steps = std::stoi(words[3]);
    const int64_t snapshots = std::stoi(words[4]);
    Solver solver(std::stoi(words[1]), std::stoi(words[2]), std::stoi(words[5]));
    Run& run = solver.run;
    run.kept_in = words[0];
    std::optional<RealSeries> real;
    if (const auto like = std::ranges::find(words, "like"); like < words.end() - 1) {
        real.emplace(like[1]);
        run.forms = real->types;
    }
    bool is_first = true;
    for (int step = 0; step < steps; step++) {
        solver.step(step);
        if ((step + 1) * snapshots / steps == step * snapshots / steps) continue;
        if (real) {
            const format::Ledger of_rank = is_first ? real->rank : real->unchanged(real->rank);
            for (RankState& rank : run.ranks) rank.ledger = of_rank;
            for (Node& node : run.nodes) node.ledger = is_first ? real->node : real->unchanged(real->node);
        }
        is_first = false;
        if (step + 1 < steps) run.take_snapshot();
    }
    if (std::ranges::count(words, "hang") != 0) solver.hang(steps);
    run.caller = "main";
    run.finish();
    Nanoseconds waited = 0;
    for (const RankState& rank : run.ranks) waited += rank.waited;
    printf("%.9f\n", seconds(waited));
}

}  // namespace
}  // namespace parscope::made_up

// It prints how long the ranks waited, by the definitions.
int main(int count, char** words) {
    if (count < 7) {
        fputs(parscope::made_up::usage, stderr);
        return 2;
    }
    parscope::made_up::write({words + 1, words + count});
    return 0;
}
