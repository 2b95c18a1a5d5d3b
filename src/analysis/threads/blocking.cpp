// The table `blocked`, and what others share with it.
#include "analysis/threads/blocking.hpp"

#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/columns.hpp"
#include "analysis/overview/off_cpu.hpp"
#include "analysis/overview/tables.hpp"

namespace parscope::analysis {

Nanoseconds blocked_time(const Process& process, const BlockingCall& call) {
    return with_open_calls(process, call.time, call.before().since, call.is_current ? call.since : std::nullopt);
}

Nanoseconds uncovered_time(const Process& process, const BlockingCall& call) {
    return std::max<Nanoseconds>(blocked_time(process, call) - call.covered, 0);
}

bool is_idle_worker(const Process& process, const BlockingCall& call) {
    constexpr int64_t min_duty = 20;  // one that sleeps is at work if it runs for a twentieth as long
    if (call.is_leading || call.kind == "lock" || call.kind == "file" || call.kind == "child" || call.kind == "gil")
        return false;
    const auto thread = process.threads.find(call.thread.value_or(0));
    return call.kind != "sleep" || thread == process.threads.end() ||
           thread->second.facts.cpu_ns.value_or(0) < blocked_time(process, call) / min_duty;
}

model::Place own_caller(const model::Code& code, const Profile& profile, PathId path) {
    std::pair<int, model::Place> best;
    for (path = profile.paths[path].parent; path != 0; path = profile.paths[path].parent) {
        const model::Place& place = profile.paths[path].place;
        const bool is_start = code.name_of(place.function) == "_start";
        const bool is_extension = !code.is_python(place.function) && is_in_python_package(code, place.function);
        const int merit = place.function == code.cut_stack                       ? 0
                          : is_system_function(code, place.function) || is_start ? 1
                          : is_nameless(code, place.function) || is_extension    ? 2
                                                                                 : 3;
        // Native code that a package's Python calls is a part of that package, wherever it is installed.
        if (merit == 3 && code.is_python(place.function) && is_in_python_package(code, place.function) &&
            !code.is_python(best.second.function))
            best = {};
        if (merit > best.first) best = {merit, place};
    }
    return best.second;
}

std::string caller_words(const model::Code& code, const model::Place& caller) {
    return is_nameless(code, caller.function) ? code.module_name(code.functions[caller.function].binary) + " code"
                                              : code.name_of(caller.function);
}

std::string blocked_words(const BlockingCall& call) {
    return call.kind == "file"  ? "was in file calls"
           : call.kind == "gil" ? "waited for the GIL"
                                : (call.kind == "sleep" ? "slept in " : "was blocked in ") + call.function;
}

const BlockingCall* call_in_progress(const Process& process, uint32_t thread) {
    for (const BlockingCall& call : process.metrics<schema::BlockingCall>())
        if (call.thread == thread && call.since && call.is_current) return &call;
    return nullptr;
}

namespace tables {
namespace {

// A thread of a library's own, such as MPI's, has no frame in the program's file.
bool has_programs_frame(const model::Code& code, const std::vector<FunctionId>& functions) {
    return std::ranges::any_of(functions, [&](FunctionId function) {
        const uint32_t binary = code.functions[function].binary;
        return binary != 0 && code.module_name(binary).find(".so") == std::string::npos;
    });
}

// CPython waits for its lock on a condition variable, with a time-out. Its own function for that may have no name.
// Where the process had Python's frames, it has told that itself.
bool is_at_gil(const model::Code& code, const BlockingCall& call, const std::vector<FunctionId>& functions) {
    constexpr size_t near = 4;
    if (call.kind == "gil") return true;
    return call.function == "pthread_cond_timedwait" &&
           std::any_of(functions.end() - static_cast<ptrdiff_t>(std::min(near, functions.size())), functions.end(),
                       [&](FunctionId function) {
                           return table::starts_with_any(code.name_of(function),
                                                         {"take_gil", "PyEval_RestoreThread", "PyEval_AcquireThread",
                                                          "_PyEval_EvalFrameDefault"});
                       });
}

// The outer callers first, with the blocking function last.
std::string stack_text(const model::Code& code, const std::vector<FunctionId>& functions) {
    std::string text;
    for (const FunctionId function : functions) text += (text.empty() ? "" : ";") + code.name_of(function);
    return text;
}

}  // namespace

Table blocked(const Query& query) {
    const model::Code& code = query.run().code;
    const Profile& profile = query.analysis.profile();
    table::Grouping grouping = query.grouping({{"kind"},
                                               {"function"},
                                               {"caller"},
                                               {"file"},
                                               id_column("line"),
                                               {"is_idle", Unit::flag},
                                               time_column("time_s"),
                                               hidden(time_column("rank_s")),
                                               count_column("calls"),
                                               hidden(prose_column("stack")),
                                               hidden(flag_column("is_unfinished"))},
                                              "time_s");
    struct OfRank {
        uint32_t thread;
        Nanoseconds at_workers_locks;
    };
    std::map<const Process*, OfRank> of_ranks;
    for (const RankTime& rank : query.rank_times()) {
        const std::optional<OffCpuTime> time = off_cpu_time(rank);
        if (!time) continue;
        of_ranks[rank.process] = {rank.thread, time->at_workers_locks};
        if (const Nanoseconds unseen = std::min(time->unseen, rank.blocked); unseen * 1000 > rank.span.length())
            grouping.add(query.where(*rank.process, rank.thread),
                         {"other", null, null, null, null, false, seconds(unseen), seconds(unseen), null, null, false});
    }
    Nanoseconds of_libraries = 0;
    for (const Process* process : query.processes()) {
        std::vector<std::pair<Nanoseconds, const BlockingCall*>> calls;
        Nanoseconds at_locks = 0;
        for (const BlockingCall& call : process->metrics<schema::BlockingCall>()) {
            const Nanoseconds time = blocked_time(*process, call);
            if (time == 0 || call.kind == "file") continue;
            calls.emplace_back(time, &call);
            if (!call.is_leading && call.kind == "lock" && is_in_span(*process, call)) at_locks += time;
        }
        // A row keeps the last stack that it is given.
        std::ranges::stable_sort(calls, {}, [](const auto& each) { return each.first; });
        for (const auto& [time, call] : calls) {
            const PathId path = profile.path_of(*call);
            const std::vector<FunctionId> functions = profile.functions_on(path);
            const bool is_gil = is_at_gil(code, *call, functions);
            // The main thread may have led when it began to wait for the one that has called MPI since.
            const bool has_handed_over =
                call->kind == "condition" && of_ranks.contains(process) && call->thread != of_ranks[process].thread;
            const bool waits_for_workers = call->kind != "lock" && 2 * call->covered > time;
            const bool is_idle = !is_gil && (is_idle_worker(*process, *call) || waits_for_workers || has_handed_over);
            const bool is_minor = is_idle || time * 100 < process->life().length();
            if (is_minor && !call->is_leading && query.by != table::By::thread &&
                !has_programs_frame(code, functions)) {
                of_libraries += time;
                continue;
            }
            double in_bars = 0;
            if (of_ranks.contains(process) && is_in_span(*process, *call))
                in_bars = call->is_leading ? seconds(uncovered_time(*process, *call))
                          : call->kind == "lock"
                              ? seconds(of_ranks[process].at_workers_locks) * seconds(time) / seconds(at_locks)
                              : 0;
            const model::Place caller = own_caller(code, profile, path);
            grouping.add(
                query.where(*process, call->thread),
                {is_gil ? "gil" : call->kind, call->function, only_if(caller.function != 0, caller_words(code, caller)),
                 text_or_null(code.files[caller.file]), line_or_null(caller.line), is_idle, seconds(time), in_bars,
                 call->calls, stack_text(code, functions), call->since && call->is_current});
        }
    }
    Table result = grouping.finish({{"is_idle"}, {"time_s", true}});
    if (of_libraries > 0)
        result.note = fmt::format("Libraries' own threads were blocked for {}. `--by thread` lists them.",
                                  table::format_duration(seconds(of_libraries)));
    if (result.rows.empty() && of_libraries == 0)
        result.note = of_ranks.empty() ? "This run did not measure blocked time."
                                       : "No thread was blocked outside MPI and files.";
    return result;
}

constexpr table::TableMeaning about_blocked{
    .rows =
        "A row for each blocking call and the place that made it, outside MPI and files. Idle threads of libraries, "
        "such as MPI's, are left out, and `--by thread` lists them.",
    .columns =
        {{"kind", "text",
          "What the thread waited for.\n"
          "`sleep`: `sleep`, `usleep`, `nanosleep`, `clock_nanosleep`, `pause`, waits for signals, and `poll` or "
          "`select` of nothing.\n"
          "`lock`: mutexes, read-write locks, and file locks by `flock`, `lockf` or `fcntl`.\n"
          "`condition`: condition variables, semaphores, barriers, joins, and `futex` by way of `syscall`. Python's "
          "`threading.Lock`, `Event` and `Queue` are here.\n"
          "`socket`: reading, writing and polling sockets, pipes and terminals, and `accept`, `connect` and "
          "`getaddrinfo`.\n"
          "`child`: `wait` and its relatives, `system` and `pclose`.\n"
          "`gil`: CPython's global interpreter lock.\n"
          "`other`: what only the thread's clocks show, so it has no stack: direct system calls, libc's inner locks, "
          "page faults that read a disk, or a stopped process."},
         {"function", "text", "The call that blocked."},
         {"caller", "text",
          "The innermost function on its stack that has a name and is outside the C, C++ and Fortran libraries."},
         meanings::file,
         meanings::line,
         {"stack", "text", "The stack trace that has most of the row's time, outermost first, joined by `;`."},
         {"time_s", "seconds",
          "The time in these calls, summed over threads for their whole lives. It includes the wait for a CPU after a "
          "thread is woken, and a call in progress."},
         {"rank_s", "seconds", "The part of that which is in the summary's `blocked_s`."},
         {"calls", "count", "The calls that have returned."},
         {"is_idle", "flag",
          "A worker thread waited for work, or the leading thread for its busy workers. These rows come last."},
         {"is_unfinished", "flag", "A call is in progress, or the job was killed in it."}},
    .spread = "time_s"};

const DeclaredTable blocked_table({.name = "blocked",
                                   .description = "Where threads slept, or waited for locks, sockets and children",
                                   .about = about_blocked,
                                   .make = blocked,
                                   .takes_by = true,
                                   .on_page = {Page::code},
                                   .probe = schema::Probe::blocking});

}  // namespace tables
}  // namespace parscope::analysis
