#include "analysis/overview/off_cpu.hpp"

#include "analysis/threads/blocking.hpp"
#include "schema/gpu.hpp"
#include "schema/io.hpp"

namespace parscope::analysis {
namespace {

// What schema::OffCpu had counted by some time, in nanoseconds, with the call then in progress.
struct OffCpuCounters {
    Nanoseconds time = 0;
    double in_calls = 0;
    double covered = 0;
    double preempted = 0;
    double switched = 0;
    double switched_covered = 0;
    double gpu_wait = 0;
};

using OffCpuRow = model::Row<schema::OffCpu>;

std::vector<OffCpuCounters> counted_history(const RankTime& rank, const std::vector<const OffCpuRow*>& rows) {
    std::vector<OffCpuCounters> history{{rank.span.from}};
    OffCpuCounters finished;
    const auto add = [&](Nanoseconds time, const model::Metrics<schema::OffCpu>& then) {
        OffCpuCounters& counted = history.emplace_back(finished);
        counted.time = std::max(std::min(time, rank.span.to), history[history.size() - 2].time);
        counted.in_calls += static_cast<double>(Range{then.since.value_or(model::never), counted.time}.length());
    };
    for (const OffCpuRow* row : rows) {
        finished.in_calls -=
            static_cast<double>(Range{row->before().since.value_or(model::never), rank.span.from}.length());
        const auto* earlier = &row->before();
        for (const auto& change : row->history) {
            add(change.from, *earlier);
            finished.in_calls += static_cast<double>(change.blocked);
            finished.covered += static_cast<double>(change.covered);
            finished.preempted += static_cast<double>(change.preempted);
            finished.switched += static_cast<double>(change.switched);
            finished.switched_covered += static_cast<double>(change.switched_covered);
            finished.gpu_wait += static_cast<double>(change.gpu_wait);
            add(change.to, change);
            earlier = &change;
        }
        if (row->is_current) add(rank.span.to, *row);
    }
    return history;
}

// The process counts a call of CUDA, and one that no probe saw, only once it has returned.
void add_unfinished(const RankTime& rank, const OffCpuRow& row, OffCpuCounters& last) {
    const Process& process = *rank.process;
    if (row.since || process.facts.exit_code || is_in_file_call(process, rank.thread) ||
        std::ranges::count(process.now, rank.thread, &format::Now::thread) != 0)
        return;
    for (const auto& call : process.metrics<schema::GpuCall>()) {
        if (!call.since || !call.is_current || call.thread != rank.thread) continue;
        if (call.kind == "synchronise" || call.kind == "copy")
            last.gpu_wait += static_cast<double>(Range{*call.since}.within(rank.span).length());
        return;
    }
    if (const std::optional<Range> sleep = last_sleep(process); sleep && rank.thread == 0) {
        const auto length = static_cast<double>(sleep->within(rank.span).length());
        last.switched += length;
        last.switched_covered += std::min(length, static_cast<double>(row.beside));
    }
}

double share(double part, double whole) { return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0; }

// Samples may give a call more than it took, and that must not be taken from another.
double sound_share_of_covered(const Process& process) {
    double covered = 0;
    double sound = 0;
    for (const BlockingCall& call : process.metrics<schema::BlockingCall>()) {
        if (!is_in_span(process, call)) continue;
        covered += static_cast<double>(call.covered);
        sound += static_cast<double>(std::min(call.covered, blocked_time(process, call)));
    }
    return share(sound, covered);
}

// What was counted late is moved back to where there was time for it.
template <class Spent>
std::vector<model::RunningTotal> totals_of(const std::vector<OffCpuCounters>& history, Spent spent) {
    std::vector<model::RunningTotal> totals;
    totals.reserve(history.size());
    for (const OffCpuCounters& counted : history)
        totals.push_back(
            {counted.time, std::clamp<Nanoseconds>(static_cast<Nanoseconds>(std::clamp(spent(counted), 0.0, 1e18)), 0,
                                                   counted.time - history.front().time)});
    for (size_t i = totals.size() - 1; i > 1; i--)
        totals[i - 1].spent =
            std::clamp(totals[i - 1].spent, totals[i].spent - (totals[i].time - totals[i - 1].time), totals[i].spent);
    return totals;
}

}  // namespace

std::optional<OffCpuTime> off_cpu_time(const RankTime& rank) {
    constexpr double max_doubt = 0.02;  // of the span
    const Process& process = *rank.process;
    std::vector<const OffCpuRow*> rows = process.metrics<schema::OffCpu>().listed();
    if (rows.empty()) return std::nullopt;
    if (process.facts.mpi) std::erase_if(rows, [](const OffCpuRow* row) { return !row->is_with_mpi; });
    std::vector<OffCpuCounters> history = counted_history(rank, rows);
    if (!rows.empty() && rows.back()->is_current) add_unfinished(rank, *rows.back(), history.back());
    const OffCpuCounters& all = history.back();
    const auto sum = [&](Nanoseconds model::Metrics<schema::OffCpu>::*metric) {
        double total = 0;
        for (const OffCpuRow* row : rows) total += static_cast<double>(row->*metric);
        return total;
    };

    // Of the time that the thread may have slept through, the kernel's account says how much it can have been queued.
    double kernels_queued = 0;
    double others_cpu = 0;
    bool is_sampled = true;
    for (const auto& [number, thread] : process.threads) {
        if (number == rank.thread) {
            kernels_queued = static_cast<double>(thread.facts.queued_ns - thread.queued_before_mpi);
        } else if (thread.facts.sampling == schema::Sampling::off) {
            others_cpu += static_cast<double>(thread.facts.cpu_ns.value_or(0) - thread.cpu_before_mpi);
            is_sampled = false;
        }
    }
    const double slept = 1 - share(kernels_queued - all.preempted, all.switched);
    const double sound = sound_share_of_covered(process);
    const auto covered = [&](const OffCpuCounters& each) {
        return sound * each.covered + slept * each.switched_covered;
    };
    const auto alone = [&](const OffCpuCounters& each) {
        return each.in_calls + slept * each.switched - covered(each);
    };
    // Workers without samples are taken to have run while it was blocked.
    const double kept = is_sampled ? 1 : 1 - share(others_cpu - covered(all), alone(all));

    const double workers = sum(&OffCpuRow::workers_busy) + sum(&OffCpuRow::workers_locked);
    const double locked = share(sum(&OffCpuRow::workers_locked), workers);
    const double preempted = share(sum(&OffCpuRow::workers_preempted), workers);
    const double doubt = sum(&OffCpuRow::doubt) + (1 - kept) * alone(all) + (locked + preempted) * covered(all);
    return OffCpuTime{
        .blocked =
            totals_of(history, [&](const OffCpuCounters& each) { return kept * alone(each) + locked * covered(each); }),
        .queued = totals_of(history,
                            [&](const OffCpuCounters& each) {
                                return each.preempted + (1 - slept) * each.switched + preempted * covered(each);
                            }),
        .gpu_wait = totals_of(history, [](const OffCpuCounters& each) { return each.gpu_wait; }),
        .unseen = static_cast<Nanoseconds>(kept * slept * std::max(all.switched - all.switched_covered, 0.0)),
        .at_workers_locks = static_cast<Nanoseconds>(locked * covered(all)),
        .is_estimated = doubt > max_doubt * static_cast<double>(rank.span.length())};
}

std::optional<Range> last_sleep(const Process& process) {
    const auto* asleep = process.last<schema::Asleep>();
    const auto* own = process.last<schema::OffCpu>();
    if (asleep == nullptr || !asleep->since || !asleep->seen) return std::nullopt;
    const Nanoseconds since = std::max(*asleep->since, own != nullptr ? own->active.value_or(0) : Nanoseconds(0));
    return since <= *asleep->seen ? std::optional(Range{since, *asleep->seen}) : std::nullopt;
}

bool is_in_file_call(const Process& process, uint32_t thread) {
    return std::ranges::any_of(process.metrics<schema::FileTime>(), [&](const auto& files) {
        return files.thread == thread && files.is_current && files.since;
    });
}

}  // namespace parscope::analysis
