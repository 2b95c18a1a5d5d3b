#include "report/text/rank_states.hpp"

#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/overview/off_cpu.hpp"
#include "analysis/threads/all_blocked.hpp"
#include "analysis/threads/blocking.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::text {
namespace {

using analysis::PendingCall;
using model::Process;
using table::printable;

std::string format_peer(int peer) {
    return peer == schema::any_peer ? "any rank" : peer >= 0 ? fmt::format("rank {}", peer) : "another job";
}

// "solve (heat.c:41)".
std::string format_place(const analysis::Query& query, const model::Place& place) {
    const model::Code& code = query.run().code;
    if (analysis::is_nameless(code, place.function))
        return printable(analysis::as_place(query.analysis.names().label(place.function)));
    return printable(table::with_line(code.name_of(place.function), code.files[place.file], place.line));
}

}  // namespace

std::string format_outside(const analysis::Query& query, const Process& process) {
    const model::Code& code = query.run().code;
    if (process.facts.exit_code) return fmt::format("exited with code {}", *process.facts.exit_code);
    const analysis::Profile& profile = query.analysis.profile();
    if (const analysis::BlockingCall* call = analysis::call_in_progress(process, 0)) {
        const model::Place caller = analysis::own_caller(code, profile, profile.path_of(*call));
        return "blocked in " + printable(call->function) +
               (caller.function != 0
                    ? ", called by " + printable(table::with_line(analysis::caller_words(code, caller),
                                                                  code.files[caller.file], caller.line))
                    : "");
    }
    // A run that does not say whether a thread is blocked does not say that it runs.
    const bool is_running = !query.run().has_mpi && !process.metrics<schema::OffCpu>().empty();
    const char* const outside = analysis::is_in_file_call(process, 0) ? "in a file call"
                                : analysis::last_sleep(process)       ? "blocked"
                                : is_running                          ? "running"
                                                                      : "outside MPI";
    const std::optional<analysis::Sample> last = profile.last_of(process, 0);
    if (!last || last->in_call) return outside;
    // A sample in parscope's own work, or in an annotation, belongs to the function that it was done for.
    const analysis::PathStep* step = &profile.paths[last->path];
    while (step->place.function == code.measuring ||
           table::starts_with_any(code.name_of(step->place.function), {"parscope_", "parscope::"}))
        step = &profile.paths[step->parent];
    if (step->place.function == 0 || step->place.function == code.cut_stack) return outside;
    return fmt::format("{}, last sampled in {}", outside, format_place(query, step->place));
}

std::vector<analysis::RankTime> ranks_to_show(const analysis::Query& query) {
    std::vector<analysis::RankTime> ranks = analysis::Query{query.analysis, table::By::rank, query.ranks}.rank_times();
    std::erase_if(ranks, [&](const analysis::RankTime& rank) {
        return query.ranks.empty() && !rank.is_counted && rank.role != analysis::ProcessRole::parent;
    });
    return ranks;
}

std::string format_ranks(const analysis::Analysis& analysis, const std::vector<const Process*>& ranks) {
    const model::Run& run = analysis.run;
    const auto all_are = [&](std::string_view role) {
        return std::ranges::all_of(
            ranks, [&](const Process* process) { return analysis::role_name(analysis.overview, *process) == role; });
    };
    if (ranks.size() == 1 && all_are("parent")) return fmt::format("Parent (rank {})", ranks.front()->rank.value_or(0));
    std::vector<int> numbers;
    numbers.reserve(ranks.size());
    for (const Process* process : ranks) numbers.push_back(process->rank.value_or(0));
    return fmt::format("{}{} {}{}", all_are("worker") ? "Worker" : "Rank", ranks.size() == 1 ? "" : "s",
                       table::shortened(table::ranges(numbers), 60),
                       run.worlds.size() > 1 ? fmt::format(" of world {}", ranks.front()->world.value_or(0)) : "");
}

std::string format_call(const model::Run& run, const PendingCall& call) {
    std::string text = (call.now->is_polling ? "a loop of " : "") + printable(run.code.call_at(call.now->site));
    const format::Awaited* awaited = call.awaited;
    const bool is_message = awaited != nullptr && awaited->kind != schema::PartKind::collective;
    if (is_message)
        text +=
            fmt::format(" {} {}, {}", awaited->kind == schema::PartKind::send ? "to" : "from",
                        format_peer(awaited->peer), awaited->tag < 0 ? "any tag" : fmt::format("tag {}", awaited->tag));
    if (call.now->awaited_count > 1) text += fmt::format(" (one of {} transfers)", call.now->awaited_count);
    if (!call.waits_for->empty() && (!is_message || (call.waits_for->size() > 1 && awaited->peer != schema::any_peer)))
        text += fmt::format(", waiting for rank{} {}", call.waits_for->size() == 1 ? "" : "s",
                            table::shortened(call.waits_for->text(), 60));
    return text;
}

std::string all_blocked_verdict(const analysis::Analysis& analysis, table::Style style) {
    const std::optional<analysis::AllBlocked> all = analysis::all_blocked(analysis);
    if (!all) return {};
    const bool is_running = analysis.overview.status == analysis::Status::running;
    const char* const member = all->are_workers ? "worker" : "rank";
    return fmt::format("{}, for {} or more{}. Unless they wait for something outside the job, this is a deadlock.",
                       style(table::Style::red, fmt::format("All {}{}s {} blocked", all->ended == 0 ? "" : "remaining ",
                                                            member, is_running ? "are" : "were")),
                       table::format_duration(seconds(all->age)),
                       all->ended == 0 ? "" : fmt::format(", and {} ended", table::counted(all->ended, member)));
}

std::string deadlock_lines(const analysis::Analysis& analysis, table::Style style) {
    constexpr size_t longest = 8;
    const analysis::WaitForGraph& wait_for_graph = analysis.wait_for_graph();
    std::string text;
    for (const auto& [cycle, polls] : wait_for_graph.deadlocks) {
        std::string line = fmt::format("rank {}", cycle.front()->rank.value_or(0));
        for (size_t i = 1; i <= cycle.size(); i++) {
            if (i == longest && i < cycle.size())
                line += fmt::format(", and so on through {} ranks to one", cycle.size());
            if (i < longest || i == cycle.size())
                line += fmt::format("{} waits for rank {}", i == 1 ? "" : ", which",
                                    cycle[i % cycle.size()]->rank.value_or(0));
        }
        text += table::wrapped(style(table::Style::red, "This is a deadlock") +
                                   (polls ? ", unless a polling loop gives up: " : ": ") + line + ".",
                               0, style.width) +
                '\n';
    }
    if (const std::string verdict = all_blocked_verdict(analysis, style); !verdict.empty())
        text += table::wrapped(verdict, 0, style.width) + '\n';
    return text;
}

std::vector<RankPlace> rank_places(const analysis::Query& query) {
    struct Group {
        std::vector<const Process*> ranks;
        std::string place;
        Nanoseconds min_age = model::never;
        Nanoseconds max_age = 0;
    };
    const model::Run& run = query.run();
    std::multimap<const Process*, const PendingCall*> calls;
    for (const PendingCall& call : query.analysis.wait_for_graph().calls) calls.emplace(call.process, &call);
    std::vector<Group> groups;
    std::map<std::pair<std::optional<int>, std::string>, size_t> places;
    const auto add = [&](const Process* process, const std::string& place, Nanoseconds age) {
        const size_t number = places.try_emplace({process->world, place}, groups.size()).first->second;
        if (number == groups.size()) groups.push_back({{}, place});
        if (groups[number].ranks.empty() || groups[number].ranks.back() != process)
            groups[number].ranks.push_back(process);
        groups[number].min_age = std::min(groups[number].min_age, age);
        groups[number].max_age = std::max(groups[number].max_age, age);
    };
    for (const analysis::RankTime& rank : ranks_to_show(query)) {
        const auto [first, last] = calls.equal_range(rank.process);
        for (auto entry = first; entry != last; ++entry) {
            const PendingCall& call = *entry->second;
            add(rank.process,
                fmt::format("in {}, called by {}", format_call(run, call),
                            format_place(query, run.code.caller_of(call.now->site))),
                call.age);
        }
        if (first == last) add(rank.process, format_outside(query, *rank.process), model::never);
    }
    std::vector<RankPlace> all;
    all.reserve(groups.size());
    for (const Group& group : groups)
        all.push_back({format_ranks(query.analysis, group.ranks),
                       group.min_age == model::never
                           ? group.place
                           : fmt::format("{}, for {}{}", group.place, table::format_duration(seconds(group.min_age)),
                                         group.max_age / 2 > group.min_age ? " or more" : "")});
    return all;
}

std::string rank_state_lines(const analysis::Query& query, size_t max_lines) {
    const std::vector<RankPlace> places = rank_places(query);
    std::string text;
    for (const RankPlace& place : std::span(places).first(std::min(max_lines, places.size())))
        text += "  " + table::wrapped(place.ranks + ": " + place.words, 4) + '\n';
    if (places.size() > max_lines) text += fmt::format("  and {} more: see --table now\n", places.size() - max_lines);
    return text;
}

}  // namespace parscope::text
