// Imports PerfSuite's counts and profiles. Each process is a rank.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <set>

#include "error/error.hpp"
#include "import/gprof/profiled_program.hpp"
#include "import/importer.hpp"
#include "import/legacy/perfsuite_file.hpp"
#include "import/progress_bar.hpp"

namespace parscope::importing {
namespace {

bool is_perfsuite_file(const Input& input) {
    std::string head = input.head;
    std::erase(head, '\0');  // of UTF-16
    const auto has = [&](const char* tag) { return head.find(tag) != head.npos; };
    return !is_elf_file(input) && (has("<hwpcreport") || has("<hwpcprofilereport") || has("<multihwpc") ||
                                   has("<!DOCTYPE hwpc") || has("<!DOCTYPE multihwpc"));
}

// What one sample stands for.
struct SampleWorth {
    std::string event;  // empty for nanoseconds of CPU time
    uint64_t weight = 0;
    bool operator==(const SampleWorth&) const = default;
};

// The file does not give the unit of a timer's period. Where the usual one would make the samples outlast the run, they
// are left as a number of events.
SampleWorth worth_of(const PerfSuiteProfile& profile, double max_seconds) {
    const uint64_t period = std::max<uint64_t>(profile.period, 1);
    const bool is_cpu_timer = profile.source == "itimer" && profile.event != "ITIMER_REAL";
    const uint64_t unit = profile.event == "milliseconds" ? 1'000'000 : is_cpu_timer ? 1000 : 0;
    const double seconds = static_cast<double>(unit) * static_cast<double>(period) / 1e9;
    if (unit != 0 && profile.period != 0 && seconds * std::max(static_cast<double>(profile.total), 1.0) <= max_seconds)
        return {"", unit * period};
    return {profile.event.empty() ? profile.source + " events" : profile.event, period};
}

// Gives psrun's addresses their names, from files that are still as they were.
class AddressNames {
public:
    explicit AddressNames(std::vector<Input> programs) : given_(std::move(programs)) {}

    // Null if there is no such file.
    ProfiledProgram* module(const std::string& path, const std::string& date) {
        const auto [known, is_new] = modules_.try_emplace(path);
        if (!is_new) return known->second.get();
        for (const Input& input : given_) {
            if (input.path.filename() != std::filesystem::path(path).filename()) continue;
            used_.insert(input.path);
            known->second = std::make_unique<ProfiledProgram>(input.path, layout_of_program(input));
        }
        if (known->second || !is_older(path, date)) return known->second.get();
        if (std::optional<symbols::Layout> layout = symbols::layout_of(path))
            known->second = std::make_unique<ProfiledProgram>(path, std::move(*layout));
        return known->second.get();
    }

    void check_all_used() const {
        for (const Input& input : given_)
            if (!used_.contains(input.path))
                throw Error(fmt::format("no profile has addresses in a file named {}", input.path.filename().string()),
                            "Leave it out. Only psrun's own profiles need their program.");
    }

private:
    static bool is_older(const std::string& path, const std::string& date) {
        std::tm local{.tm_isdst = -1};
        struct stat status {};
        return strptime(date.c_str(), "%a %b %d %H:%M:%S %Y", &local) != nullptr && stat(path.c_str(), &status) == 0 &&
               S_ISREG(status.st_mode) && status.st_mtime <= mktime(&local);
    }

    std::vector<Input> given_;
    std::set<std::filesystem::path> used_;
    std::map<std::string, std::unique_ptr<ProfiledProgram>> modules_;
};

class PerfSuiteReader {
public:
    PerfSuiteReader(std::vector<Input> programs, RunBuilder& run) : names_(std::move(programs)), run_(run) {
        run.set_start(0);
    }

    void add(const Input& input, const PerfSuiteReport& report) {
        name_ = input.path.string();
        Process& process = process_of(report);
        if (!process.threads.insert(report.thread).second)
            throw Error(
                fmt::format("{} is a second report on thread {} of process {}", name_, report.thread, report.pid),
                "Give either psrun's files or what psprocess made of them.");
        const double wall_s = wall_seconds(report);
        ThreadBuilder thread = process.builder.thread(report.thread);
        thread.start(0);
        thread.start(nanoseconds(wall_s));
        for (const auto& [name, value] : report.counts) thread.count(name, value);
        if (report.is_multiplexed)
            run_.omit("exact counts", report.counts.size(),
                      "PerfSuite multiplexed the counters, so they are estimates.");
        if (!report.profiles.empty()) {
            add_profile(report, report.profiles.front(), wall_s, thread);
            run_.omit("further profiles of a thread", report.profiles.size() - 1, "A run is sampled on one event.");
        }
        thread.end();
        if (report.thread == 0) set_cpu_times(report, process.builder);
    }

    void finish() const { names_.check_all_used(); }

private:
    struct Process {
        ProcessBuilder builder;
        std::set<uint32_t> threads;
    };

    Process& process_of(const PerfSuiteReport& report) {
        const Rank rank(processes_.size());
        // Without an id, each report is a process.
        const std::pair key(report.host, report.pid != 0 ? report.pid : -1 - rank);
        if (const auto known = processes_.find(key); known != processes_.end()) return known->second;
        if (rank == 0 && !report.command.empty()) run_.set_command({report.command});
        ProcessBuilder builder = run_.add_process({report.host, report.command, rank, 0, 0, report.pid});
        for (const auto& [name, value] : report.facts) builder.set_parameter(name, value);
        return processes_.emplace(key, Process{builder}).first->second;
    }

    Nanoseconds nanoseconds(double seconds) const {
        if (!(seconds * 1e9 < RunBuilder::max_duration)) throw Error(name_ + " has a time of more than a year");
        return Nanoseconds(std::llround(seconds * 1e9));
    }

    double wall_seconds(const PerfSuiteReport& report) const {
        if (report.wall_s) return *report.wall_s;
        if (report.megahertz.value_or(0) <= 0) throw Error(name_ + " has its wall time in ticks, and no <clockspeed>");
        return report.wall_ticks.value_or(0) / (*report.megahertz * 1e6);
    }

    // There are files whose CPU times are a thousandth of what their own cycles took.
    void set_cpu_times(const PerfSuiteReport& report, ProcessBuilder process) {
        if (!report.user_s || !report.system_s) return;
        double cycles = 0;
        for (const auto& [name, value] : report.counts)
            cycles += name == "PAPI_TOT_CYC" ? static_cast<double>(value) : 0;
        for (const PerfSuiteProfile& profile : report.profiles)
            if (profile.event == "PAPI_TOT_CYC")
                cycles = static_cast<double>(profile.total) * static_cast<double>(profile.period);
        const double cycles_s = report.megahertz.value_or(0) > 0 ? cycles / (*report.megahertz * 1e6) : 0;
        if (cycles_s > 0.05 && *report.user_s + *report.system_s < cycles_s / 10)
            return run_.omit("the CPU times of some processes", 1,
                             "They are far less than the same file's cycles took.");
        process.set_cpu_times(nanoseconds(*report.user_s), nanoseconds(*report.system_s));
    }

    void add_profile(const PerfSuiteReport& report, const PerfSuiteProfile& profile, double wall_s,
                     ThreadBuilder thread) {
        const SampleWorth worth = worth_of(profile, 2 * wall_s + 1);
        if (worth_ && worth_->event != worth.event)
            throw Error(name_ + " was sampled on another event than the reports before it",
                        "Import each event's files by themselves.");
        if (worth_ && worth_->weight != worth.weight)
            throw Error(name_ + " was sampled with another period than the reports before it",
                        "Import each period's files by themselves.");
        if (worth.weight > INT64_MAX / 2) throw Error(name_ + " has a period that is out of all range");
        worth_ = worth;
        run_.set_sampling(Callers::unknown, static_cast<int64_t>(worth.weight), worth.event);
        uint64_t listed = 0;
        const auto add_samples = [&](const Place& place, uint64_t count) {
            constexpr uint64_t max_weight = uint64_t{1} << 56;
            if (count > max_weight / worth.weight || listed + count > max_weight / worth.weight)
                throw Error(name_ + " has a number of samples that is out of all range");
            listed += count;
            if (count > 0) thread.sample(run_.stack({}, run_.place(place)), static_cast<int64_t>(count * worth.weight));
        };
        for (const PerfSuiteProfile::Samples& samples : profile.samples)
            add_samples(
                profile.has_lines ? place_of_line(profile, samples) : place_of_address(report, profile, samples),
                samples.count);
        if (profile.total > listed) add_samples({"(not listed)"}, profile.total - listed);
    }

    static Place unnamed(const std::string& module, const char* why) {
        const std::string name = std::filesystem::path(module).filename();
        return {fmt::format("{}{}({})", name, name.empty() ? "" : " ", why), {}, 0, module};
    }

    static Place place_of_line(const PerfSuiteProfile& profile, const PerfSuiteProfile::Samples& samples) {
        const std::string& module = profile.modules[samples.module].path;
        const auto& [function, file] = profile.functions[samples.function];
        if (function.empty() || function == "??") return unnamed(module, "unknown code");
        return {symbols::readable_name(function), file == "??" ? "" : std::filesystem::path(file).lexically_normal(),
                samples.line, module};
    }

    Place place_of_address(const PerfSuiteReport& report, const PerfSuiteProfile& profile,
                           const PerfSuiteProfile::Samples& samples) {
        const auto& [path, loaded_at] = profile.modules[samples.module];
        ProfiledProgram* program = names_.module(path, report.date);
        if (program == nullptr) {
            run_.omit("the functions of some samples", samples.count,
                      "Their program or library is gone, or newer than the profile. Give it to `parscope import` too.");
            return unnamed(path, access(path.c_str(), F_OK) == 0 ? "changed since the profile" : "file not found");
        }
        const bool was_moved = program->layout().is_relocatable && samples.address >= loaded_at;
        return program->place_at(samples.address - (was_moved ? loaded_at : 0));
    }

    AddressNames names_;
    RunBuilder& run_;
    std::string name_;  // of the present file
    std::map<std::pair<std::string, int32_t>, Process> processes_;
    std::optional<SampleWorth> worth_;
};

void read_perfsuite(std::span<const Input> inputs, RunBuilder& run) {
    std::vector<Input> programs;
    std::vector<Input> files;
    std::ranges::partition_copy(inputs, std::back_inserter(programs), std::back_inserter(files), is_elf_file);
    PerfSuiteReader reader(std::move(programs), run);
    ProgressBar bar("Reading", files.size());
    for (const Input& file : files) {
        for (const PerfSuiteReport& report : read_perfsuite_file(file)) reader.add(file, report);
        bar.advance();
    }
    reader.finish();
}

}  // namespace

const Importer perfsuite_importer{
    "PerfSuite", [](const Input& input) { return is_perfsuite_file(input) || is_elf_file(input); }, read_perfsuite};

}  // namespace parscope::importing
