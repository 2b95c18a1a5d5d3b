#include "analysis/mpi/waiting/late_gpus.hpp"

#include "schema/gpu.hpp"

namespace parscope::analysis {
namespace {

// Time in calls of CUDA, by the name of what the device did meanwhile.
struct Held {
    std::map<std::string, std::pair<double, const model::Series*>> by_name;
    double time = 0;
    double among = 0;  // the time outside MPI that it is part of
    double count = 0;  // of such periods

    void add(const model::Series& work, double more) {
        auto& [sum, latest] = by_name[work_name(work)];
        sum += more;
        latest = &work;
    }
};

// Periods that are in order and apart.
template <class Visit>
void for_each_overlap(const std::vector<std::pair<Range, SiteId>>& periods, Range range, Visit visit) {
    auto next = std::ranges::upper_bound(periods, range.from, {}, [](const auto& each) { return each.first.to; });
    for (; next != periods.end() && next->first.from < range.to; ++next) visit(next->first.within(range), next->second);
}

class LateGpus {
public:
    explicit LateGpus(const model::Code& code) : code_(code) {}

    const model::Series* of(const Wait& wait) {
        if (wait.cause == nullptr || !has_gpu(*wait.cause)) return nullptr;
        if (wait.is_sampled && std::ranges::count(code_.site_functions, wait.function) != 0) return nullptr;
        const Summary& late = summary_of(*wait.cause);
        const Summary& waiter = summary_of(*wait.waiter.process);
        // Brief kernels may have been thinned out of the log, but their totals are whole.
        const bool is_thinned = loss_of(*wait.cause, schema::Loss::brief_spans) != 0;
        const auto own = late.by_site.find(wait.next_site);
        auto other = waiter.by_site.find(wait.next_site);
        if (other == waiter.by_site.end()) other = waiter.by_site.find(wait.waiter.site);
        const model::Series* found = nullptr;
        if (own != late.by_site.end())
            found = by_difference(own->second, other != waiter.by_site.end() ? other->second : Held(), wait.time);
        return found == nullptr && is_thinned ? by_difference(late.in_all, waiter.in_all, wait.time) : found;
    }

private:
    struct Summary {
        std::map<SiteId, Held> by_site;  // of the MPI call that ends a period
        Held in_all;
    };

    // Where the two take equally long on the whole, they are late in turn, and nothing is subtracted.
    static const model::Series* by_difference(const Held& late, const Held& waiter, double waited) {
        double scale = waiter.count > 0 ? late.count / waiter.count : 0;
        if (late.among - scale * waiter.among < 0.3 * std::min(waited, late.among)) scale = 0;
        if (2 * (late.time - scale * waiter.time) <= late.among - scale * waiter.among) return nullptr;
        std::pair<double, const model::Series*> greatest{0, nullptr};
        for (const auto& [name, part] : late.by_name) {
            const auto same = waiter.by_name.find(name);
            const double excess = part.first - (same != waiter.by_name.end() ? scale * same->second.first : 0);
            if (excess > greatest.first) greatest = {excess, part.second};
        }
        return greatest.first > 0.1 * (late.time - scale * waiter.time) ? greatest.second : nullptr;
    }

    // The parts of the logged calls of CUDA that lie between MPI calls.
    static std::vector<std::pair<Range, SiteId>> held_periods(const Process& process, const model::Thread& thread,
                                                              Summary& summary) {
        const Range range = process.segment->range;
        std::vector<std::pair<Range, SiteId>> between;
        Nanoseconds from = model::never;
        for (model::EventStream stream(process, thread, range); stream.next(); from = stream.event.end) {
            const Range period = Range{from, stream.event.start}.within(range);
            if (period.length() == 0 || stream.event.kind == schema::EventKind::skipped) continue;
            between.emplace_back(period, stream.event.site);
            summary.by_site[stream.event.site].count++;
            summary.by_site[stream.event.site].among += static_cast<double>(period.length());
        }
        std::vector<std::pair<Range, SiteId>> held;
        model::for_each_span(process, thread, range, [&](const model::Series& series, const format::Span& span) {
            if (!series.is<schema::GpuCall>()) return;
            for_each_overlap(between, {span.start, span.end}, [&](Range part, SiteId site) {
                held.emplace_back(part, site);
                summary.by_site[site].time += static_cast<double>(part.length());
            });
        });
        return held;
    }

    static void add_totals(const Process& process, Held& all) {
        all.count = 1;
        all.among = static_cast<double>(process.life().length());
        Nanoseconds in_mpi = 0;
        for (const model::Counter& counter : process.counters)
            if (is_time_in_calls(counter.cell.what)) in_mpi += counter.time;
        all.among = std::max(all.among - static_cast<double>(in_mpi), 0.0);
        for (const auto& call : process.metrics<schema::GpuCall>()) all.time += static_cast<double>(call.time);
        for (const auto& work : process.metrics<schema::Kernel>()) all.add(work, static_cast<double>(work.time));
        for (const auto& work : process.metrics<schema::GpuTransfer>()) all.add(work, static_cast<double>(work.time));
    }

    const Summary& summary_of(const Process& process) {
        const auto [known, is_new] = summaries_.try_emplace(&process);
        Summary& summary = known->second;
        if (!is_new) return summary;
        add_totals(process, summary.in_all);
        for (const auto& [number, thread] : process.threads) {
            if (thread.events.empty()) continue;
            const auto held = held_periods(process, thread, summary);
            if (held.empty() || !process.threads.contains(0)) continue;
            std::map<std::pair<SiteId, const model::Series*>, double> times;
            const auto add = [&](const model::Series& series, const format::Span& span) {
                if (!series.is<schema::Kernel, schema::GpuTransfer>()) return;
                for_each_overlap(held, {span.start, span.end}, [&](Range part, SiteId site) {
                    times[{site, &series}] += static_cast<double>(part.length());
                });
            };
            model::for_each_span(process, process.threads.at(0), process.segment->range, add);
            for (const auto& [key, time] : times) summary.by_site[key.first].add(*key.second, time);
        }
        return summary;
    }

    bool has_gpu(const Process& process) {
        const auto [known, is_new] = has_gpu_.try_emplace(&process);
        if (is_new) known->second = !process.metrics<schema::GpuUse>().empty();
        return known->second;
    }

    const model::Code& code_;
    std::map<const Process*, bool> has_gpu_;
    std::map<const Process*, Summary> summaries_;
};

}  // namespace

void blame_gpus(const model::Code& code, std::vector<Wait>& waits) {
    LateGpus late_gpus(code);
    for (Wait& wait : waits) wait.on_gpu = late_gpus.of(wait);
}

std::string work_name(const model::Series& work) {
    if (const auto* kernel = work.as<schema::Kernel>()) return kernel->name.empty() ? kernel->symbol : kernel->name;
    return work.title() == "memset" ? "memset" : "copy (" + work.title() + ')';
}

int64_t ordinal_of(const model::Series& work) {
    return work.is<schema::Kernel>() ? work.as<schema::Kernel>()->ordinal : work.as<schema::GpuTransfer>()->ordinal;
}

}  // namespace parscope::analysis
