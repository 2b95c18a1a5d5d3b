// Rules about what Python itself costs: imports, pickling inside mpi4py, and waiting for the GIL.
#include <fmt/format.h>

#include "analysis/code/python.hpp"
#include "analysis/rules.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;

// Seconds by a name.
using NamedTimes = std::map<std::string, double>;

std::string line_words(const model::Code& code, const model::Place& place) {
    return table::with_line(code.name_of(place.function), code.files[place.file], place.line);
}

// A rank's mean wall time on the paths for which `name_of(path)` is not empty. Both imports and pickles spend much of
// theirs in the kernel, on fresh pages, where nothing is sampled. So a sample stands for the gap since the one before.
template <class NameOf>
NamedTimes mean_wall_times(const Evidence& evidence, NameOf name_of) {
    constexpr Nanoseconds max_unsampled = 30'000'000;
    const Profile& profile = evidence.query.analysis.profile();
    std::map<PathId, double> paths;
    for (const RankTime& rank : evidence.ranks) {
        if (!profile.keeps(*rank.process)) continue;
        const double alike = evidence.kept_side_by_side(rank);
        Nanoseconds last = rank.process->life().from;
        for (const Sample& sample : profile.wall(*rank.process, rank.thread))
            paths[sample.path] += seconds(std::min(Range{std::exchange(last, sample.time), sample.time}.length(),
                                                   Nanoseconds(sample.weight) + max_unsampled)) /
                                  alike;
    }
    NamedTimes times;
    for (const auto& [path, time] : paths)
        if (const std::string name = name_of(path); !name.empty()) times[name] += time;
    return times;
}

// Those whose Python code was sampled outside imports.
std::set<std::string> packages_in_use(const Evidence& evidence) {
    const Profile& profile = evidence.query.analysis.profile();
    const model::Code& code = evidence.run.code;
    std::set<FunctionId> used;
    for (PathId path = 1; path < profile.kept_paths; path++) {
        const FunctionId function = profile.paths[path].place.function;
        if (!code.is_python(function) || used.contains(function)) continue;
        const std::vector<FunctionId> functions = profile.functions_on(path);
        if (find_import(code, functions) == functions.size()) used.insert(function);
    }
    std::set<std::string> packages;
    for (const FunctionId function : used)
        packages.insert(import_name(code.binaries[code.functions[function].binary].path, true));
    return packages;
}

}  // namespace

Findings slow_imports(const Evidence& evidence) {
    constexpr double min_seconds = 0.5;
    constexpr double min_share = 0.1;
    constexpr size_t max_named = 4;
    const model::Code& code = evidence.run.code;
    if (code.importing == 0) return {};
    const std::string unknown = "?";
    NamedTimes modules = mean_wall_times(evidence, [&](PathId path) {
        const std::vector<FunctionId> functions = evidence.query.analysis.profile().functions_on(path);
        const size_t place = find_import(code, functions);
        const auto starts_mpi = [&](FunctionId each) { return code.name_of(each).starts_with("MPI_Init"); };
        if (place == functions.size() || std::ranges::any_of(functions, starts_mpi)) return std::string();
        return place + 1 < functions.size() && code.name_of(functions[place + 1]) == "<module>"
                   ? import_name(code.binaries[code.functions[functions[place + 1]].binary].path, true)
                   : unknown;
    });
    const double time = sum_of(modules);
    const double wall = seconds(evidence.query.analysis.overview.wall);
    if (time < min_seconds || time < min_share * wall) return {};
    // A package that the program then runs cannot be left out.
    double needless = time;
    for (const std::string& module : packages_in_use(evidence))
        if (modules.contains(module)) needless -= modules.at(module);
    if ((needless < min_seconds || needless < min_share * wall) &&
        (time < 10 * min_seconds || time < 2 * min_share * wall))
        return {};
    modules.erase(unknown);
    std::vector<std::string> named;
    for (const auto& [module, part] : most_first(modules))
        if (named.size() < max_named && part >= time / 20) named.push_back(module + ' ' + format_duration(part));
    return {{fmt::format("Imports took about {} of {}", format_duration(time), format_duration(wall)),
             named.empty() ? "No one module stands out."
                           : fmt::format("The slowest, with all that they import: {}.", fmt::join(named, ", ")),
             evidence.run.has_mpi ? "Import what few ranks need, such as plotting, only where it is used."
                                  : "Import what is seldom needed only where it is used."}};
}

// How much of it arrays would save depends on the objects.
Findings pickling(const Evidence& evidence) {
    const model::Code& code = evidence.run.code;
    if (code.pickling == 0) return {};
    const Profile& profile = evidence.query.analysis.profile();
    const NamedTimes calls = mean_wall_times(evidence, [&](PathId path) {
        while (path != 0 && profile.paths[path].place.function != code.pickling) path = profile.paths[path].parent;
        const PathStep& method = profile.paths[profile.paths[path].parent];
        return path == 0 ? std::string()
                         : fmt::format("{}, called by {}", code.name_of(method.place.function),
                                       line_words(code, profile.paths[method.parent].place));
    });
    const double time = sum_of(calls);
    if (!evidence.matters(time)) return {};
    const auto [call, most] = entry_of_most(calls);
    return {{fmt::format("Pickling took about {} a rank{} in {}", format_duration(time),
                         most > 0.9 * time ? "" : ", most", call),
             "It is shown as compute, but belongs to communication: mpi4py's lower-case methods turn objects into "
             "bytes and back.",
             "Send numpy arrays with the upper-case methods, such as comm.Gather."}};
}

// A thread that no longer waited would compute meanwhile.
Findings gil(const Evidence& evidence) {
    constexpr double min_share = 0.2;
    const model::Code& code = evidence.run.code;
    const Profile& profile = evidence.query.analysis.profile();
    NamedTimes places;
    size_t threads = 0;
    double saving = 0;
    for (const RankTime& rank : evidence.ranks) {
        std::map<uint32_t, double> waits;
        for (const BlockingCall& call : rank.process->metrics<schema::BlockingCall>()) {
            if (call.kind != "gil" || !is_in_span(*rank.process, call)) continue;
            const double time = seconds(blocked_time(*rank.process, call));
            waits[call.thread.value_or(0)] += time;
            places[line_words(code, own_caller(code, profile, profile.path_of(call)))] +=
                time / evidence.side_by_side(rank);
        }
        const double waited = sum_of(waits);
        const double span = seconds(rank.span.length());
        const auto is_notable = [&](const auto& wait) {
            return wait.second >= waited / 4 / static_cast<double>(waits.size());
        };
        threads = std::max<size_t>(threads, std::ranges::count_if(waits, is_notable));
        if (waited > min_share * span) saving += span * waited / (span + waited) / evidence.side_by_side(rank);
    }
    if (!evidence.matters(saving)) return {};
    return {{"Threads take turns at Python's GIL",
             fmt::format("{}{} waited {} for it in all, most in {}. Only one at a time runs Python code.",
                         table::counted(static_cast<int64_t>(threads), "thread"),
                         evidence.chosen_at_once > 1 ? " of a rank" : "", format_duration(sum_of(places)),
                         key_of_most(places)),
             "Use processes in place of threads, or a free-threaded Python, and give each a core.", saving}};
}

const DeclaredRule gil_rule({"gil", gil, "blocked", "the blocked calls", 240});
const DeclaredRule pickling_rule({"pickling", pickling, "functions", "the functions", 22});
const DeclaredRule slow_imports_rule({"slow_imports", slow_imports, "functions", "the functions", 24});

}  // namespace parscope::analysis::rules
