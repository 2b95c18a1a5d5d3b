// CPU time, faults, switches, traffic and memory, of each process and of the node.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/memory_limits.hpp"
#include "record/collector/sources/network.hpp"
#include "record/collector/sources/source.hpp"
#include "record/collector/system.hpp"
#include "schema/memory.hpp"
#include "schema/system.hpp"

namespace parscope::collector {
namespace {

using UsageMetrics = schema::Stored<schema::Usage>;

template <class Metric>
void lift(Metric& metric, auto minimum) {
    metric = std::max(metric, static_cast<Metric>(minimum));
}

void copy_facts(UsageMetrics& usage, const format::Process& facts) {
    lift(usage.user, facts.user_ns);
    lift(usage.system, facts.system_ns);
    lift(usage.tcp_sent_bytes, facts.tcp_sent_bytes);
    lift(usage.peak_resident, facts.peak_rss_bytes);
}

// False if the thread has no memory, being dead.
bool copy_sizes(UsageMetrics& usage, const std::string& status) {
    const auto size = [&](std::string_view label) { return static_cast<int64_t>(kibibytes_after(status, label)); };
    if (size("\nVmRSS:") == 0) return false;
    usage.resident = size("\nVmRSS:");
    usage.swapped = size("\nVmSwap:");
    usage.library_code = size("\nVmLib:");
    lift(usage.peak_resident, usage.resident);
    lift(usage.peak_address_space, size("\nVmPeak:"));
    lift(usage.peak_data, size("\nVmData:"));
    return true;
}

class UsageSource : public Source {
public:
    void take(const Snapshot& snapshot) override {
        int64_t resident = 0;
        for (const ProcessView& process : snapshot.processes) resident += take_process(process, snapshot.now);
        if (resident > max_resident_) {
            max_resident_ = resident;
            for (const ProcessView& process : snapshot.processes) {
                auto& usage = process.metrics.series<schema::Usage>();
                if (usage.read != snapshot.now) continue;
                usage.node_peak = snapshot.now;
                usage.resident_at_node_peak = usage.resident;
            }
        }
        take_node(snapshot);
    }

    void on_process_end(const ProcessView& process) override {
        accounts_.erase({process.facts.pid, process.facts.started_ns});
        auto& usage = process.metrics.series<schema::Usage>();
        lift(usage.read, process.facts.ended_ns);
        copy_facts(usage, process.facts);
        for (const auto& last : process.metrics.all<schema::Exit>()) {
            lift(usage.minor_faults, last->minor_faults);
            lift(usage.major_faults, last->major_faults);
            lift(usage.voluntary_switches, last->voluntary_switches);
            lift(usage.forced_switches, last->forced_switches);
            lift(usage.disk_read_bytes, last->disk_read_bytes);
            lift(usage.disk_written_bytes, last->disk_written_bytes);
            lift(usage.peak_address_space, last->address_space);
            lift(usage.peak_resident, last->resident);
            if (last->resident != 0) usage.resident = last->resident;
        }
    }

private:
    struct ThreadAccount {
        std::optional<Nanoseconds> cpu_ns;
        std::array<uint64_t, 4> counts{};
    };
    using ThreadAccounts = std::map<int, ThreadAccount>;

    // A program may start threads without end, and later ones take over the numbers of earlier ones.
    static void forget_past_threads(ThreadAccounts& accounts, const ProcessView& process) {
        if (accounts.size() <= 2 * process.threads.size()) return;
        ThreadAccounts kept;
        for (const auto& [number, thread] : process.threads) kept.insert(accounts.extract(thread.tid));
        accounts = std::move(kept);
    }

    // Returns its resident size. The process's own files would give only the main thread's switches, and add its
    // children's traffic.
    int64_t take_process(const ProcessView& process, Nanoseconds now) {
        const format::Process& facts = process.facts;
        const auto [known, is_new] = accounts_.try_emplace({facts.pid, facts.started_ns});
        if (is_new) limits_.add_those_of(text_of(fmt::format("/proc/{}/cgroup", facts.pid)));
        forget_past_threads(known->second, process);
        auto& usage = process.metrics.series<schema::Usage>();
        bool has_sizes = false;
        for (const auto& [number, thread] : process.threads) {
            if (thread.ended_ns != 0) continue;
            ThreadAccount& account = known->second[thread.tid];
            if (has_sizes && thread.cpu_ns == account.cpu_ns) continue;
            account.cpu_ns = thread.cpu_ns;
            const std::string folder = fmt::format("/proc/{}/task/{}", facts.pid, thread.tid);
            const std::string status = text_of(folder + "/status");
            const std::string traffic = text_of(folder + "/io");
            has_sizes = has_sizes || copy_sizes(usage, status);
            const auto add = [&](uint64_t& total, size_t place, const std::string& text, std::string_view label) {
                const uint64_t count = std::max(number_in(line_after(text, label)), account.counts.at(place));
                total += count - std::exchange(account.counts.at(place), count);
            };
            add(usage.voluntary_switches, 0, status, "\nvoluntary_ctxt_switches:");
            add(usage.forced_switches, 1, status, "\nnonvoluntary_ctxt_switches:");
            add(usage.disk_read_bytes, 2, traffic, "\nread_bytes:");
            add(usage.disk_written_bytes, 3, traffic, "\nwrite_bytes:");
        }
        if (!has_sizes) return 0;
        const Faults faults = read_faults(facts.pid);
        lift(usage.minor_faults, faults.minor);
        lift(usage.major_faults, faults.major);
        copy_facts(usage, facts);
        usage.read = now;
        return usage.resident;
    }

    void take_node(const Snapshot& snapshot) {
        if (const std::optional<Traffic> traffic = network_.traffic()) {
            auto& metrics = snapshot.node.series<schema::NetworkTraffic>();
            metrics.read = snapshot.now;
            lift(metrics.sent_bytes, traffic->sent_bytes);
            lift(metrics.received_bytes, traffic->received_bytes);
        }
        for (const MemoryUse& use : limits_.read()) {
            auto& metrics =
                snapshot.node.series<schema::MemoryLimit>({use.cgroup.empty() ? "node" : "cgroup", use.cgroup});
            metrics.limit = static_cast<int64_t>(use.limit);
            metrics.used = static_cast<int64_t>(use.used);
            lift(metrics.most_used, use.used);
            lift(metrics.kills, use.kills);
        }
    }

    std::map<std::pair<int, Nanoseconds>, ThreadAccounts> accounts_;  // by process id and start
    int64_t max_resident_ = 0;
    Network network_;
    MemoryLimits limits_;
};

}  // namespace

std::unique_ptr<Source> usage_source(const format::Job& /*job*/) { return std::make_unique<UsageSource>(); }

}  // namespace parscope::collector
