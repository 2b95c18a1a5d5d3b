// The POP model. With OpenMP it is the multiplicative one: each factor of all threads is that of MPI times that of
// OpenMP.
#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/threads/teams.hpp"

namespace parscope::analysis::tables {
namespace {

// Seconds of computation, summed over worlds, which are taken to run one after another.
struct Computation {
    double mean = 0;  // of the ranks' useful time
    double max = 0;
    double outside_max = 0;  // of their time outside MPI, blocked and queued too
    double thread_mean = 0;  // of all threads, outside MPI and not idle
    double thread_max = 0;
    double unshared = 0;  // what the mean thread is idle for, while one computes outside regions
    double span = 0;
    bool has_threads = false;

    // Returns the most that a rank spent outside MPI.
    double add(const Run& run, const std::vector<RankTime>& ranks, double world_span) {
        double world_max = 0;
        double useful_max = 0;
        ThreadUse all{.threads = 0};
        for (const RankTime& rank : ranks) {
            mean += seconds(rank.useful()) / static_cast<double>(ranks.size());
            world_max = std::max(world_max, seconds(rank.computing()));
            useful_max = std::max(useful_max, seconds(rank.useful()));
            const ThreadUse use = thread_use(run, rank);
            has_threads |= use.threads > 1;
            all.threads += use.threads;
            all.useful += use.useful;
            all.max_useful = std::max(all.max_useful, use.max_useful);
            all.serial += use.serial * unqueued_share(rank) * (use.threads - 1);
        }
        max += useful_max;
        outside_max += world_max;
        thread_mean += all.useful / all.threads;
        thread_max += all.max_useful;
        unshared += all.serial / all.threads;
        span += std::max(world_span, world_max);
        return world_max;
    }

    // No call tells their communication from their other time off the CPU.
    void add(const Query& query, const WorkerGroup& group) {
        std::vector<double> slots;
        for (const std::vector<size_t>& slot : group.slots) {
            std::optional<double> useful;
            for (const size_t place : slot)
                if (const RankTime& rank = query.analysis.overview.ranks[place]; query.includes(*rank.process))
                    useful = useful.value_or(0) + seconds(rank.useful());
            if (useful) slots.push_back(*useful);
        }
        if (slots.empty()) return;
        for (const double useful : slots) mean += useful / static_cast<double>(slots.size());
        max += std::ranges::max(slots);
        const double length = seconds(std::min(group.span.length(), query.analysis.overview.wall));
        outside_max += length;
        span += length;
    }
};

// It exceeds 1 where the threads make up for what the ranks lose.
Value quotient_of(const Value& part, const Value& whole) {
    return number_in(whole) > 0 && !table::is_null(part) ? Value(number_in(part) / number_in(whole)) : Value();
}

Column factor_column(std::string name, std::string estimated_if = {}) {
    return {std::move(name), Unit::share, Combine::latest, std::move(estimated_if)};
}

// The three factors are `parallel`, `load_balance` and `communication`.
void add_hybrid_factors(Table& result, const Computation& sums, const Row& of_ranks, bool has_mpi) {
    Row& row = result.rows.front();
    const auto add = [&](const std::string& name, const Value& value, bool is_shown) {
        result.columns.push_back(is_shown ? factor_column(name) : hidden(factor_column(name)));
        row.push_back(value);
    };
    for (size_t i = 0; i < of_ranks.size(); i++)
        add("mpi_" + result.columns[i].name, has_mpi ? of_ranks[i] : Value(), sums.has_threads && has_mpi);
    for (size_t i = 0; i < of_ranks.size(); i++)
        add("openmp_" + result.columns[i].name, sums.has_threads ? quotient_of(row[i], of_ranks[i]) : Value(),
            sums.has_threads && has_mpi);
    const double shared = std::max(sums.mean - sums.unshared, sums.thread_mean);
    add("openmp_serial", sums.has_threads ? Value(shared / sums.mean) : Value(), sums.has_threads);
    add("openmp_regions", sums.has_threads ? share_of(sums.thread_mean, shared) : Value(), sums.has_threads);
}

}  // namespace

Table efficiency(const Query& query) {
    const Run& run = query.run();
    const std::vector<WorldReplay>& worlds = query.analysis.waiting().worlds;
    Computation sums;
    double ideal = 0;
    bool has_ideal = query.ranks.empty() && run.has_mpi && !lacks_partners(query.analysis);
    bool is_estimated = false;
    std::vector<std::vector<RankTime>> by_world(run.worlds.size());
    for (const RankTime& rank : query.rank_times()) by_world[rank.process->world.value_or(0)].push_back(rank);
    for (size_t world = 0; world < std::min(worlds.size(), by_world.size()); world++) {
        const std::vector<RankTime>& ranks = by_world[world];
        if (ranks.empty() || worlds[world].span == 0) continue;
        const double max = sums.add(run, ranks, seconds(worlds[world].span));
        ideal += std::max(worlds[world].ideal_span.value_or(0) / 1e9, max);
        has_ideal &= worlds[world].ideal_span.has_value();
        is_estimated |= worlds[world].is_estimated;
    }
    for (const RankTime& rank : run.has_mpi ? std::vector<RankTime>() : query.rank_times())
        if (rank.computing() > 0 && thread_use(run, rank).threads > 1) sums.add(run, {rank}, 0);
    sums.has_threads &= sums.mean > 0;
    Computation of_workers;
    for (const WorkerGroup& group : query.analysis.overview.groups) of_workers.add(query, group);
    const bool has_workers = of_workers.span > (sums.has_threads ? seconds(query.analysis.overview.wall) / 2 : 0);
    if (has_workers) sums = of_workers;

    // What the busiest rank loses off the CPU is a factor of its own, lest communication be blamed for it.
    const double on_cpu = sums.outside_max > 0 ? sums.max / sums.outside_max : 1;
    const auto factors = [&](double mean, double max) {
        return Row{share_of(mean, sums.span), share_of(mean, max),
                   only_if(!has_workers, share_of(on_cpu > 0 ? max / on_cpu : sums.outside_max, sums.span))};
    };
    const Row of_ranks = factors(sums.mean, sums.max);
    Row row = sums.has_threads ? factors(sums.thread_mean, sums.thread_max) : of_ranks;
    row.insert(row.end(), {has_ideal ? share_of(sums.outside_max, ideal) : Value(),
                           has_ideal ? share_of(ideal, sums.span) : Value(), sums.span > 0 ? sums.span : Value(),
                           has_ideal && sums.span > 0 ? ideal : Value(), is_estimated});
    Table result{.columns = {factor_column("parallel"), factor_column("load_balance"), factor_column("communication"),
                             factor_column("serialisation", "estimated"), factor_column("transfer", "estimated"),
                             time_column("span_s"), time_column("ideal_span_s", "estimated"), flag_column("estimated")},
                 .rows = {row},
                 .note = run.has_mpi || has_workers ? "" : "The run has no MPI."};
    add_hybrid_factors(result, sums, of_ranks, run.has_mpi);
    const std::vector<RankTime> ranks = query.rank_times();
    const bool has_off_cpu = sums.span > 0 && std::ranges::any_of(ranks, &RankTime::has_off_cpu);
    result.derive(factor_column("on_cpu"), [&](const Row&) { return only_if(has_off_cpu, on_cpu); });
    return result;
}

constexpr table::TableMeaning about_efficiency{
    .rows =
        "One row, with the factors of the POP model. 1 is ideal.\n\n"
        "A rank's useful time is that in which it was neither in MPI, nor blocked, nor queued for a CPU. File calls "
        "and waiting for the GPU are useful. With OpenMP teams of more than one thread, the first three factors are "
        "over all threads, and each is the product of MPI's and OpenMP's. A thread is then not useful while it is "
        "idle, as all but one are outside parallel regions. Without such teams OpenMP's factors are null. For workers "
        "without MPI, `parallel` is `load_balance` × `on_cpu`, over the time that they ran.",
    .columns = {
        {"parallel", "share",
         "The parallel efficiency: the mean useful time ÷ `span_s`. It equals `load_balance` × `communication` × "
         "`on_cpu`."},
        {"load_balance", "share",
         "The mean useful time ÷ the greatest. It is low under load imbalance, when some ranks have more work than "
         "others."},
        {"communication", "share",
         "The communication efficiency: the greatest useful time ÷ `span_s` ÷ `on_cpu`. Without OpenMP it equals "
         "`serialisation` × `transfer`. It is null for workers without MPI."},
        {"serialisation", "share",
         "The longest time outside MPI of any rank ÷ `ideal_span_s`. It is low when ranks take turns."},
        {"transfer", "share",
         "`ideal_span_s` ÷ `span_s`. It is low when the network's latency or bandwidth, or the MPI library, holds the "
         "job back."},
        {"on_cpu", "share",
         "The greatest useful time ÷ the longest time outside MPI. It is low when ranks are blocked, or wait for a CPU "
         "as they do under oversubscription."},
        {"span_s", "seconds",
         "The time from `MPI_Init` to `MPI_Finalize`, or without MPI the life of the process or the pool."},
        {"ideal_span_s", "seconds",
         "What `span_s` would be on a network that takes no time, by a replay of the log. It is null with `--ranks`, "
         "without MPI, and where partners are unknown. So are `serialisation` and `transfer`."},
        {"mpi_parallel", "share", "`parallel` over ranks, whatever their threads do."},
        {"mpi_load_balance", "share", "`load_balance` over ranks."},
        {"mpi_communication", "share", "`communication` over ranks: `serialisation` × `transfer`."},
        {"openmp_parallel", "share", "`parallel` ÷ `mpi_parallel`. It equals `openmp_serial` × `openmp_regions`."},
        {"openmp_load_balance", "share",
         "`load_balance` ÷ `mpi_load_balance`. It exceeds 1 where threads make up for the ranks' load imbalance."},
        {"openmp_communication", "share", "`communication` ÷ `mpi_communication`. It too may exceed 1."},
        {"openmp_serial", "share", "The efficiency that is left by the serial work outside parallel regions."},
        {"openmp_regions", "share", "The efficiency that is left by the threads' idle time inside parallel regions."},
        {"estimated", "flag",
         "`ideal_span_s`, `serialisation` and `transfer` are estimates, because the log was thinned or read in "
         "parts."}}};

const DeclaredTable efficiency_table(
    {.name = "efficiency",
     .description = "Parallel efficiency and its factors, by the POP model",
     .about = about_efficiency,
     .make = efficiency,
     .basis = Basis::waiting,
     .on_page = {Page::main},
     .gauges = {"",
                "parallel,load_balance,communication,on_cpu,serialisation,transfer,mpi_parallel,openmp_parallel,"
                "estimated"},
     .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
