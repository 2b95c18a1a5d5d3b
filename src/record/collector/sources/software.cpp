// The system, and the files that the processes have loaded: at their start, as the probe `machine` tells, and later.
#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <set>
#include <sstream>
#include <utility>

#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/background.hpp"
#include "record/collector/sources/source.hpp"
#include "record/symbols/compilers.hpp"
#include "schema/system.hpp"

namespace parscope::collector {
namespace {

using Software = OwnedLabels<schema::Software>;
using Paths = std::set<std::string>;

std::vector<Software> describe_system() {
    std::string release = '\n' + text_of("/etc/os-release");
    std::erase(release, '"');
    utsname kernel{};
    uname(&kernel);
    return {{"system", line_after(release, "\nNAME="), line_after(release, "\nVERSION_ID="),
             line_after(release, "\nPRETTY_NAME=")},
            {"kernel", kernel.sysname, kernel.release, kernel.machine},
            {"libc", "glibc", gnu_get_libc_version()}};
}

Paths mapped_libraries(int pid) {
    Paths paths;
    std::istringstream lines(text_of(fmt::format("/proc/{}/maps", pid), size_t{4} << 20));
    for (std::string line; std::getline(lines, line);) {
        const size_t path = line.find(" /");
        if (path != std::string::npos && line.find(" r-xp ") < path && line.find(".so", path) != std::string::npos &&
            !line.ends_with(" (deleted)"))
            paths.insert(line.substr(path + 1));
    }
    return paths;
}

Paths paths_at_start(const MetricWriter& metrics) {
    Paths paths;
    for (const auto& loaded : metrics.all<schema::Loaded>()) {
        std::istringstream lines{std::string(loaded.paths)};
        for (std::string path; std::getline(lines, path);)
            if (path.starts_with('/')) paths.insert(path);
    }
    return paths;
}

// Processes with the same name and size of code have the same libraries.
using Likeness = std::pair<std::string, int64_t>;

struct Found {
    std::vector<Software> described;
    std::map<Likeness, Paths> mapped;
    bool has_put_off = false;
};

// One piece of work at a time, in the background.
class Surveyor {
public:
    Found survey(Paths paths, const std::map<Likeness, int>& pids, bool has_time) {
        constexpr size_t max_files = 4096;
        Found found;
        for (const auto& [likeness, pid] : pids) paths.merge(Paths(found.mapped[likeness] = mapped_libraries(pid)));
        for (const std::string& path : paths)
            if (described_.size() < max_files && described_.insert(path).second) describe(path, found.described);
        // A program is more often built anew than a library is, and would then have another compiler.
        std::erase_if(unread_, [&](const Software& file) {
            const bool is_due = has_time || file.path.find(".so") == std::string::npos;
            if (is_due) add_compilers(file, found.described);
            return is_due;
        });
        found.has_put_off = !unread_.empty();
        return found;
    }

private:
    void describe(const std::string& path, std::vector<Software>& software) {
        std::error_code error;
        const std::string file = std::filesystem::canonical(path, error);
        software.push_back({.kind = "file", .name = error ? path : file, .path = path});
        unread_.push_back(software.back());
    }

    void add_compilers(const Software& file, std::vector<Software>& software) {
        const auto [known, is_new] = compilers_.try_emplace(file.name);
        if (is_new) known->second = symbols::compilers_of(file.path);
        for (const symbols::Compiler& compiler : known->second)
            software.push_back({"compiler", compiler.name, compiler.version, compiler.flags, file.path});
    }

    Paths described_;
    std::vector<Software> unread_;
    std::map<std::string, std::vector<symbols::Compiler>> compilers_;
};

class SoftwareSource : public Source {
public:
    void take(const Snapshot& snapshot) override {
        if (!std::exchange(has_system_, true))
            for (const Software& software : describe_system()) snapshot.node.series<schema::Software>(software);
        keep(snapshot.node, snapshot.is_last);
        for (const ProcessView& process : snapshot.processes) look_at(process, snapshot.now);
        if (surveying_.is_busy() || (unasked_.empty() && unmapped_.empty() && !(has_put_off_ && snapshot.has_time)))
            return;
        surveying_.start([this, paths = std::exchange(unasked_, {}), pids = std::exchange(unmapped_, {}),
                          has_time = snapshot.has_time] { return surveyor_.survey(paths, pids, has_time); });
        if (snapshot.is_last) keep(snapshot.node, true);
    }

    void on_process_end(const ProcessView& process) override {
        if (auto seen = seen_.extract({process.facts.pid, process.facts.started_ns})) list(process, seen.mapped());
        ask(paths_at_start(process.metrics));
    }

private:
    struct Seen {
        int64_t library_code = 0;
        Nanoseconds next_look = 0;
        std::optional<Likeness> awaited;
        Paths listed;
    };

    void ask(const Paths& paths) {
        for (const std::string& path : paths)
            if (!files_.contains(path)) unasked_.insert(path);
    }

    void keep(MetricWriter& node, bool waits) {
        Found found = surveying_.take(waits).value_or(Found{.has_put_off = has_put_off_});
        has_put_off_ = found.has_put_off;
        for (const Software& software : found.described) {
            node.series<schema::Software>(software);
            if (software.kind == "file") files_[software.path] = software.name;
        }
        for (auto& [likeness, paths] : found.mapped) mapped_[likeness] = std::move(paths);
    }

    void list(const ProcessView& process, Seen& seen) {
        const auto alike = seen.awaited ? mapped_.find(*seen.awaited) : mapped_.end();
        if (alike == mapped_.end() || !alike->second) return;
        seen.awaited.reset();
        if (seen.listed.empty())
            for (const std::string& path : paths_at_start(process.metrics))
                if (const auto file = files_.find(path); file != files_.end()) seen.listed.insert(file->second);
        std::string added;
        for (const std::string& path : alike->second.value_or(Paths()))
            if (seen.listed.insert(path).second) added += path + '\n';
        if (!added.empty()) process.metrics.series<schema::LoadedLater>({added});
    }

    // Its mappings take a millisecond to read, so that is done only when its code has changed in size, and ever more
    // rarely.
    void look_at(const ProcessView& process, Nanoseconds now) {
        const format::Process& facts = process.facts;
        const int64_t library_code = process.metrics.series<schema::Usage>().library_code;
        Seen& seen = seen_[{facts.pid, facts.started_ns}];
        list(process, seen);
        if (library_code == seen.library_code || now < seen.next_look || seen.awaited) return;
        if (seen.library_code == 0 || facts.execs != 0) ask(paths_at_start(process.metrics));
        seen.library_code = library_code;
        seen.next_look = now + (now - facts.started_ns) / 2;
        seen.awaited = {facts.name, library_code};
        if (mapped_.try_emplace(*seen.awaited).second) unmapped_[*seen.awaited] = facts.pid;
    }

    bool has_system_ = false;
    bool has_put_off_ = false;
    std::map<std::pair<int, Nanoseconds>, Seen> seen_;  // by process id and start
    std::map<Likeness, std::optional<Paths>> mapped_;   // nothing until it has been read
    std::map<std::string, std::string> files_;          // each path without its links
    std::map<Likeness, int> unmapped_;
    Paths unasked_;
    Surveyor surveyor_;  // only for that work
    Background<Found> surveying_;
};

}  // namespace

std::unique_ptr<Source> software_source(const format::Job& /*job*/) { return std::make_unique<SoftwareSource>(); }

}  // namespace parscope::collector
