// Rules about how the program uses files.
#include "analysis/rules.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analysis/code/python.hpp"
#include "analysis/io/use.hpp"
#include "analysis/sums.hpp"
#include "analysis/system/settings.hpp"
#include "analysis/threads/blocking.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;
using table::format_size;

// Some calls of the chosen ranks, and the file that had most. Times are seconds.
struct Many {
    double calls = 0;
    double time = 0;
    double busiest_time = 0;  // of one rank
    std::string path;

    // A parallel file system takes far longer over each than a local one, so very many count however quick they were.
    bool is_too_many(const Evidence& evidence) const {
        return (calls >= 1000 && evidence.matters(busiest_time)) ||
               (calls >= 10'000 && calls / evidence.chosen_at_once >= 1000 * evidence.span);
    }
    std::optional<double> saving(const Evidence& evidence) const {
        return evidence.matters(busiest_time) ? std::optional(std::min(busiest_time, 0.95 * evidence.span))
                                              : std::nullopt;
    }
};

// `calls_of` gives a file's count of such calls, and their time.
template <class CallsOf>
Many add_up(const Evidence& evidence, CallsOf calls_of, bool by_folder) {
    Many many;
    std::map<std::string, int64_t> by_path;
    std::map<const Process*, double> by_process;
    for (const io::Use& use : io::uses_of(evidence.query)) {
        if (!use.is_on_disk()) continue;
        const std::string name = by_folder && use.file.kind == "file"
                                     ? use.file.path.substr(0, use.file.path.rfind('/')) + "/*"
                                     : use.name();
        const auto [calls, time] = calls_of(use);
        many.calls += static_cast<double>(calls);
        by_path[name] += calls;
        many.time += seconds(time);
        many.busiest_time = std::max(many.busiest_time, by_process[&use.process] += seconds(time));
    }
    if (!by_path.empty()) many.path = key_of_most(by_path);
    return many;
}

// The end of a path says most.
std::string format_path(const std::string& path) {
    constexpr size_t longest = 48;
    const size_t cut = path.size() > longest ? path.find('/', path.size() - longest) : 0;
    return cut == 0 ? path : cut == std::string::npos ? "…" + path.substr(path.rfind('/')) : "…" + path.substr(cut);
}

// Python looks for modules by the thousand, and `slow_imports` speaks of that.
bool is_of_import(const io::Use& use) {
    const std::string path = use.file.path + '/';
    return is_library_file(path + '*') || path.find("/__pycache__/") != std::string::npos ||
           std::ranges::any_of(std::array{".py/", ".pyc/", ".so/", ".pth/", "-packages/"},
                               [&](const char* end) { return path.ends_with(end); });
}

// Those whose time in files is mostly below an import. Their lookups are in other folders too.
std::set<const Process*> importers_of(const Evidence& evidence) {
    std::set<const Process*> importers;
    if (evidence.run.code.importing == 0) return importers;
    const Profile& profile = evidence.query.analysis.profile();
    for (const Process* process : evidence.query.processes()) {
        Nanoseconds balance = 0;
        for (const BlockingCall& call : process->metrics<schema::BlockingCall>()) {
            if (call.kind != "file") continue;
            const std::vector<FunctionId> functions = profile.functions_on(profile.path_of(call));
            balance += find_import(evidence.run.code, functions) < functions.size() ? call.time : -call.time;
        }
        if (balance > 0) importers.insert(process);
    }
    return importers;
}

std::string advice_on_buffers(const Evidence& evidence) {
    for (const RankTime& rank : evidence.ranks)
        if (const auto given = setting_of(evidence.run, *rank.process, "GFORTRAN_UNBUFFERED_ALL");
            given && table::starts_with_any(given->value, {"y", "Y", "1"}))
            return given->words + " turns Fortran's buffers off: unset it.";
    return "Gather them in a buffer of a megabyte or so, and do not flush after each.";
}

}  // namespace

Findings small_writes(const Evidence& evidence) {
    const Many many = add_up(
        evidence, [](const io::Use& use) { return std::pair(use.file.small_writes, use.file.small_writing); }, false);
    if (!many.is_too_many(evidence)) return {};
    return {
        {"Many small writes",
         fmt::format("{} writes of under 4 KiB took {}, most of them to {}.",
                     table::with_commas(std::llround(many.calls)), format_duration(many.time), format_path(many.path)),
         advice_on_buffers(evidence), many.saving(evidence), false, many.busiest_time}};
}

Findings metadata_storm(const Evidence& evidence) {
    const std::set<const Process*> importers = importers_of(evidence);
    const Many many = add_up(
        evidence,
        [&](const io::Use& use) {
            return is_of_import(use) || importers.contains(&use.process)
                       ? std::pair<int64_t, Nanoseconds>()
                       : std::pair(use.file.opens + use.file.lookups, use.file.metadata);
        },
        true);
    if (!many.is_too_many(evidence)) return {};
    return {
        {"Many file metadata calls",
         fmt::format("{} calls that open, look up or remove files took {}, most of them on {}.",
                     table::with_commas(std::llround(many.calls)), format_duration(many.time), format_path(many.path)),
         "Use fewer files, keep them open, or put them on the node's own disk.", many.saving(evidence), false,
         many.busiest_time}};
}

Findings file_for_each_rank(const Evidence& evidence) {
    constexpr size_t min_ranks = 4;
    constexpr double many_files = 256;
    constexpr double many_a_second = 1;  // of one rank
    if (!evidence.run.has_mpi || evidence.ranks.size() < min_ranks) return {};
    std::map<std::string, std::set<int>> writers;
    for (const io::Use& use : io::uses_of(evidence.query))
        if (use.file.kind == "file" && use.file.written_bytes > 0)
            writers[use.file.path].insert(use.process.rank.value_or(0));
    struct Family {
        std::set<int> ranks;
        int64_t files = 0;
    };
    std::map<std::string, Family> families;
    for (const auto& [path, ranks] : writers) {
        if (ranks.size() != 1) continue;
        const size_t name = path.rfind('/', path.rfind('/') - 1) + 1;  // the number may be the folder's
        const std::string exact = path.substr(0, path.rfind('/') + 1) + io::without_numbers(table::base_name(path));
        for (const std::string& pattern :
             std::set{exact, path.substr(0, name) + io::without_numbers(path.substr(name))}) {
            families[pattern].ranks.insert(*ranks.begin());
            families[pattern].files++;
        }
    }
    // Of two patterns that fit as many, the one with fewer stars.
    const auto widest = std::ranges::max_element(families, {}, [](const auto& entry) {
        return std::tuple(entry.second.ranks.size(), entry.second.files, -std::ranges::count(entry.first, '*'));
    });
    if (widest == families.end() || 10 * widest->second.ranks.size() < 9 * evidence.ranks.size()) return {};
    const auto files = static_cast<double>(widest->second.files);
    if (files < many_files && files / evidence.chosen_at_once < many_a_second * evidence.span) return {};
    return {
        {"A file for each rank",
         fmt::format("{} wrote {} of their own, named {}.", table::counted(std::ssize(widest->second.ranks), "rank"),
                     table::counted(widest->second.files, "file"), format_path(widest->first)),
         "With many ranks that overloads a parallel file system: share one file, through MPI-IO or HDF5.",
         {}}};
}

Findings io_by_one_rank(const Evidence& evidence) {
    if (!evidence.run.has_mpi || evidence.chosen_at_once < 2) return {};
    const RankTime busiest = std::ranges::max(evidence.ranks, {}, &RankTime::in_files);
    double bytes = 0;
    double all_bytes = 0;
    double all_time = 0;
    double moving = 0;  // only that is shared out, and not the time of opening
    for (const RankTime& rank : evidence.ranks) all_time += seconds(rank.in_files);
    for (const io::Use& use : io::uses_of(evidence.query)) {
        all_bytes += use.is_on_disk() ? use.bytes() : 0;
        if (!use.is_on_disk() || &use.process != busiest.process) continue;
        bytes += use.bytes();
        moving += seconds(use.time() - use.file.metadata);
    }
    const double time = seconds(busiest.in_files);
    const double saving = std::min(time, moving) * (1 - 1 / evidence.chosen_at_once);
    if (bytes == 0 || bytes < 0.5 * all_bytes || time < 0.9 * all_time || !evidence.matters(saving)) return {};
    return {{"One rank does the I/O alone",
             fmt::format("Rank {} read and wrote {} in {}, which is {} of all ranks' time in files.",
                         busiest.process->rank.value_or(0), format_size(bytes), format_duration(time),
                         table::percent(time / all_time)),
             "Let each rank read and write its own part, through MPI-IO or HDF5.", saving}};
}

const DeclaredRule small_writes_rule({"small_writes", small_writes, "files", "the files", 160,
                                      "io_by_one_rank,serial_section,late_partner"});
const DeclaredRule file_for_each_rank_rule({"file_for_each_rank", file_for_each_rank, "files", "the files", 170});
const DeclaredRule metadata_storm_rule({"metadata_storm", metadata_storm, "files", "the files", 180,
                                        "io_by_one_rank,file_for_each_rank,serial_section,late_partner"});
const DeclaredRule io_by_one_rank_rule({"io_by_one_rank", io_by_one_rank, "files", "the files", 190,
                                        "serial_section,uneven_load"});

}  // namespace parscope::analysis::rules
