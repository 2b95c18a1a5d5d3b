#include "report/text/stacks.hpp"

#include <fmt/core.h>

#include <set>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "report/text/rank_states.hpp"
#include "schema/glibc.hpp"

namespace parscope::text {
namespace {

using model::Process;
using table::Style;

// The inside of an MPI call is left out, which also makes the stacks of ranks that spin in one call equal.
std::string frame_lines(const model::Run& run, const format::ThreadStack& stack, const format::Now* call,
                        bool is_full) {
    const auto is_own = [](const format::StackFrame& frame) { return frame.module.ends_with("/libparscope.so"); };
    auto first = stack.frames.begin();
    std::string text;
    if (call != nullptr && !is_full) {
        const std::string& caller = run.code.name_of(run.code.caller_of(call->site).function);
        const auto found = std::ranges::find(std::ranges::find_if(stack.frames, is_own), stack.frames.end(), caller,
                                             &format::StackFrame::function);
        if (found != stack.frames.end()) {
            first = found;
            text = "    " + table::printable(run.code.call_at(call->site)) + '\n';
        }
    }
    for (auto frame = first; frame != stack.frames.end(); ++frame) {
        if (is_own(*frame)) continue;
        const std::string label = analysis::label_in_stack({frame, stack.frames.end()});
        const std::string place = frame->line != 0           ? table::format_line(frame->file, frame->line)
                                  : label != frame->function ? frame->function
                                                             : table::base_name(frame->module);
        const auto repeats =
            std::find_if(frame, stack.frames.end(),
                         [&](const format::StackFrame& next) { return next.fields() != frame->fields(); }) -
            frame;
        text += fmt::format("    {}  {}{}\n", table::padded(table::printable(label), 44), table::printable(place),
                            repeats > 1 ? fmt::format("  ({} times)", repeats) : "");
        frame += repeats - 1;
        if (frame->function == "main" && !is_full) return text;
    }
    return stack.is_whole ? text : text + "    (cut stack)\n";
}

bool is_in_python(const format::StackFrame& frame) {
    return frame.module.starts_with('<') || (frame.line != 0 && frame.file == frame.module);
}

// Generated code is in no file, and may have no lines.
bool is_users_frame(const format::StackFrame& frame) {
    if (frame.module.empty() && !frame.function.empty()) return true;
    return frame.line != 0 && !analysis::is_library_file(frame.module) &&
           !schema::is_glibc(table::base_name(frame.module)) &&
           !table::starts_with_any(table::base_name(frame.module), {"libstdc++", "libparscope"});
}

// A stack with Python's frames in a few lines: the innermost frame, the user's own, and of each run of frames in one
// file of a library the outermost.
format::ThreadStack in_brief(format::ThreadStack stack) {
    if (std::ranges::none_of(stack.frames, is_in_python)) return stack;
    const std::vector<format::StackFrame> all = std::exchange(stack.frames, {});
    for (auto frame = all.begin(); frame != all.end(); ++frame) {
        const bool is_outermost = frame + 1 == all.end() || frame[1].module != frame->module;
        if (is_users_frame(*frame) || (is_outermost && (is_in_python(*frame) || stack.frames.empty())))
            if (!frame->module.ends_with("/libparscope.so")) stack.frames.push_back(*frame);
        if (analysis::begins_worker(frame->function, frame->module)) break;
    }
    return stack;
}

// A library's own thread has no frame in any binary that calls MPI, or in Python without MPI none of the user's.
bool is_library_thread(const format::ThreadStack& stack, const format::ProcessStacks& process, const model::Run& run,
                       const std::set<std::string>& callers) {
    if (stack.tid == process.pid) return false;
    if (run.has_mpi)
        return std::ranges::none_of(stack.frames,
                                    [&](const format::StackFrame& frame) { return callers.contains(frame.module); });
    const auto has_python = [](const format::ThreadStack& each) {
        return std::ranges::any_of(each.frames, is_in_python);
    };
    return std::ranges::any_of(process.threads, has_python) && std::ranges::none_of(stack.frames, is_users_frame);
}

using Namesakes = std::map<std::pair<std::string, int>, std::vector<const Process*>>;

// Null also where it cannot be told from that for another process of its id.
const format::ProcessStacks* answer_for(const Process& process, const StackAnswers& answers, Namesakes& namesakes) {
    const auto found = answers.processes.find({process.segment->node.name, process.facts.pid});
    if (found == answers.processes.end()) return nullptr;
    const std::vector<const Process*>& alive = namesakes[found->first];
    const size_t place = std::ranges::find(alive, &process) - alive.begin();
    return alive.size() == found->second.size() && place < alive.size() ? &found->second[place] : nullptr;
}

std::string stack_lines(const analysis::Query& query, const StackAnswers& answers, bool is_full, Style style) {
    struct Group {
        std::string frames;
        std::vector<const Process*> ranks;
        size_t threads = 0;
        bool is_main = false;
    };
    std::vector<Group> groups;
    std::map<std::pair<std::optional<int>, std::string>, size_t> numbers;
    size_t left_out = 0;
    std::set<std::string> callers;
    for (const format::Site& site : query.run().code.sites)
        callers.insert(query.run().code.binaries[query.run().code.locations[site.location].binary].path);
    Namesakes namesakes;
    for (const Process& process : query.run().processes)
        if (process.is_rank && process.facts.ended_ns == model::never && !process.segment->has_ended)
            namesakes[{process.segment->node.name, process.facts.pid}].push_back(&process);
    for (const analysis::RankTime& rank : ranks_to_show(query)) {
        const Process& process = *rank.process;
        const format::ProcessStacks* answer = answer_for(process, answers, namesakes);
        if (answer == nullptr) continue;
        std::map<int, const format::Now*> calls;
        for (const format::Now& now : process.now)
            if (process.threads.contains(now.thread)) calls[process.threads.at(now.thread).facts.tid] = &now;
        for (const format::ThreadStack& stack : answer->threads) {
            const bool is_main = stack.tid == process.facts.pid;
            if (!is_full && is_library_thread(stack, *answer, query.run(), callers)) {
                left_out++;
                continue;
            }
            const std::string frames = frame_lines(
                query.run(), is_full || query.run().has_mpi ? stack : in_brief(stack), calls[stack.tid], is_full);
            const auto [number, is_new] = numbers.try_emplace({process.world, frames}, groups.size());
            Group* const group = is_new ? &groups.emplace_back(Group{frames}) : &groups[number->second];
            if (group->ranks.empty() || group->ranks.back() != &process) group->ranks.push_back(&process);
            group->threads++;
            group->is_main |= is_main;
        }
    }
    std::ranges::stable_sort(groups, std::greater(), &Group::is_main);
    std::string text;
    for (const Group& group : groups) {
        const bool is_plain = group.is_main && group.threads == group.ranks.size();
        const std::string threads = is_plain ? ""
                                             : ", " + table::counted(static_cast<int64_t>(group.threads),
                                                                     group.is_main ? "thread" : "other thread");
        text += '\n' + style(Style::bold, format_ranks(query.analysis, group.ranks) + threads) + '\n' + group.frames;
    }
    if (left_out != 0)
        text += '\n' +
                style(Style::faint, fmt::format("--full also shows {} that libraries started.",
                                                table::counted(static_cast<int64_t>(left_out), "thread"))) +
                '\n';
    return text;
}

}  // namespace

std::string stacks_text(const analysis::Query& query, const StackAnswers& answers, bool is_full, Style style) {
    const analysis::Status status = query.analysis.overview.status;
    std::string text = deadlock_lines(query.analysis, style);
    text += status == analysis::Status::running
                ? "Where the ranks are:\n"
                : fmt::format("The job is over ({}). Where the ranks were:\n", name_of(status));
    text += rank_state_lines(query, SIZE_MAX) + stack_lines(query, answers, is_full, style);
    for (const std::string& trouble : answers.troubles)
        text += table::wrapped("\nSome stack traces are missing: " + table::printable(trouble), 0) + '\n';
    return text;
}

}  // namespace parscope::text
