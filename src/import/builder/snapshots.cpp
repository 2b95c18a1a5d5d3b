// The end of an import: each node's snapshots, and the job.
#include <algorithm>

#include "import/builder/state.hpp"
#include "store/format/folder.hpp"
#include "store/format/wire.hpp"

namespace parscope::importing {
namespace {

struct Life {
    Nanoseconds from = INT64_MAX;
    Nanoseconds to = INT64_MIN;

    bool is_known() const { return from <= to; }
    void widen(Life other) { *this = {std::min(from, other.from), std::max(to, other.to)}; }
};

Life life_of(const ProcessState& process) {
    Life life;
    for (const auto& [number, thread] : process.threads)
        if (thread.first) life.widen({*thread.first, thread.now});
    return life;
}

// One that has no times of its own is taken to last as long as the job.
void describe_process(ProcessState& process, Life all, std::optional<int32_t> world_size) {
    const RunState& run = process.run;
    const Life life = life_of(process).is_known() ? life_of(process) : all;
    format::Process& facts = process.facts;
    facts.pid = process.given.pid;
    facts.name = process.given.name;
    if (facts.name.empty() && !run.job.command.empty())
        facts.name = std::filesystem::path(run.job.command.front()).filename();
    facts.launcher_rank = process.given.rank;
    facts.started_ns = run.stored(life.from);
    facts.ended_ns = run.stored(life.to);
    if (world_size)
        facts.mpi = {process.given.world,
                     process.rank,
                     *world_size,
                     {},
                     run.stored(process.init_returned.value_or(life.from)),
                     run.stored(process.finalize_entered.value_or(life.to))};
    process.described.id = process.id;
    process.described.process = facts;
    for (auto& [number, thread] : process.threads) {
        const bool is_own = thread.first && number != 0;
        thread.facts.started_ns = run.stored(is_own ? thread.first.value_or(0) : life.from);
        thread.facts.ended_ns = run.stored(is_own ? thread.now : life.to);
        process.described.threads.push_back(thread.facts);
    }
}

// A world in which nobody calls MPI only numbers its processes. If another world does, it has no ranks.
void describe_processes(RunState& run, Life all) {
    std::map<uint32_t, int32_t> sizes;
    std::map<uint32_t, bool> calls_mpi;
    for (const ProcessState& process : run.processes) {
        int32_t& size = sizes[process.given.world];
        size = std::max<int32_t>({size, process.given.world_size, process.rank + 1});
        calls_mpi[process.given.world] |= std::ranges::any_of(
            process.described.cells, [](const format::Cell& cell) { return cell.what == schema::Counted::calls; });
    }
    for (ProcessState& process : run.processes) {
        const uint32_t world = process.given.world;
        describe_process(process, all, calls_mpi[world] ? std::optional(sizes[world]) : std::nullopt);
    }
}

void describe_source(RunState& run, bool has_times) {
    format::Import& source = run.source;
    source.has_times = has_times;
    source.has_history = has_times && !run.has_untimed_samples && (!run.sites.empty() || run.regions.size() > 1);
    source.has_cpu_times = std::ranges::all_of(run.processes, &ProcessState::has_cpu_times);
    source.has_mpi_span = std::ranges::all_of(run.processes, [](const ProcessState& process) {
        return !process.facts.mpi || (process.init_returned && process.finalize_entered);
    });
    for (const MpiFunction& function : run.functions)
        if (function.was_called && function.traits.moves_data && !function.has_sizes)
            source.unsized_functions.push_back(function.name);
    run.job.imported = source;
}

void add_gains(const RunState& run, const Spill& gains, format::ProcessUpdate& update) {
    std::string bytes(size_t{gains.growth_size} + gains.changes_size, '\0');
    if (pread(*run.gains, bytes.data(), bytes.size(), static_cast<off_t>(gains.offset)) != std::ssize(bytes))
        run.fail_to_write();
    const auto add = [](std::string_view part, std::vector<uint64_t>& numbers) {
        for (format::ColumnReader reader(part); !reader.at_end();) numbers.push_back(reader.next());
    };
    add(std::string_view(bytes).substr(0, gains.growth_size), update.growth);
    add(std::string_view(bytes).substr(gains.growth_size), update.ledger.changes);
}

void write_node(RunState& run, NodeState& node, Life all) {
    const auto write = [&](format::Update& update, Nanoseconds time) {
        update.time_ns = run.stored(time);
        update.wall_ns = run.stored(time - all.from);
        update.chain = node.chain.value;
        run.append(node, format::make_frame(format::FrameKind::update, format::encode(update)));
    };
    // The first snapshot owns all the blocks.
    run.code.node = {.name = node.name, .clock = "imported", .tick_ns = 1};
    run.code.processes.clear();
    for (ProcessState* process : node.processes) run.code.processes.push_back(std::move(process->described));
    write(run.code, all.from);

    std::ranges::stable_sort(node.gains, {}, &Spill::boundary);
    auto next = node.gains.begin();
    format::Update update;
    for (Nanoseconds time = all.from; !update.is_last;) {
        time = std::min(run.boundary_after(time), all.to);
        update = {.processes = std::vector<format::ProcessUpdate>(node.processes.size()), .is_last = time == all.to};
        for (uint32_t id = 0; id < node.processes.size(); id++) update.processes[id].id = id;
        for (; next != node.gains.end() && (next->boundary <= time || update.is_last); ++next)
            add_gains(run, *next, update.processes[next->process]);
        write(update, time);
    }
}

}  // namespace

void write_snapshots(RunState& run) {
    Life all;
    for (ProcessState& process : run.processes) {
        for (auto& [number, thread] : process.threads) thread.end();
        all.widen(life_of(process));
    }
    const bool has_times = all.is_known();
    if (!has_times || run.starts_at_anchor) all.widen({0, 0});
    describe_processes(run, all);
    describe_source(run, has_times);
    for (NodeState& node : run.nodes) write_node(run, node, all);
    if (!format::write_job(run.draft.path(), {run.job, format::JobEnd{.wall_ns = all.to - all.from}}))
        run.fail_to_write();
}

}  // namespace parscope::importing
