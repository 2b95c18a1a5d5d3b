// `parscope stacks`.
#include "report/text/stacks.hpp"

#include <fmt/core.h>

#include <chrono>
#include <thread>

#include "cli/loading.hpp"
#include "cli/options.hpp"
#include "error/error.hpp"
#include "store/format/names.hpp"

namespace parscope::cli {
namespace {

using namespace std::chrono_literals;

// Returns how many of the node's collectors have answered.
int take_answers(const std::vector<format::Path>& logs, const std::string& node, uint64_t request,
                 text::StackAnswers& answers) {
    int answered = 0;
    std::map<int, size_t> namesakes;
    for (const format::Path& log : logs) {
        if (!format::is_log_of(log, node)) continue;
        const std::optional<format::Stacks> answer = format::read_stacks(format::stacks_answer(log));
        // The answer to someone else's later request is as good.
        if (!answer || answer->request < request) continue;
        answered++;
        for (const format::ProcessStacks& process : answer->processes) {
            std::vector<format::ProcessStacks>& all = answers.processes[{node, process.pid}];
            all.resize(++namesakes[process.pid]);
            all.back() = process;
            if (!process.why_none.empty() && std::ranges::count(answers.troubles, process.why_none) == 0)
                answers.troubles.push_back(process.why_none);
        }
    }
    return answered;
}

text::StackAnswers ask_collectors(const model::Run& run) {
    text::StackAnswers answers;
    const auto request = static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
    if (!format::write_stacks(format::stacks_request(run.path), {request}))
        return {{}, {system_error("cannot ask through " + run.path.string()).what()}};
    std::map<std::string, int> silent;  // how many collectors of each node
    std::map<std::string, Nanoseconds> last_heard;
    for (const model::Segment& segment : run.segments) {
        Nanoseconds& last = last_heard.try_emplace(segment.node.name, segment.last_snapshot).first->second;
        last = std::max(last, segment.last_snapshot);
    }
    // One that others on its node have long outlasted was killed with its step.
    constexpr Nanoseconds long_after = 5'000'000'000;
    for (const model::Segment& segment : run.segments)
        if (!segment.has_ended && last_heard[segment.node.name] < segment.last_snapshot + segment.rest + long_after)
            silent[segment.node.name]++;
    for (const auto deadline = std::chrono::steady_clock::now() + 20s;
         !silent.empty() && std::chrono::steady_clock::now() < deadline;) {
        std::this_thread::sleep_for(50ms);
        const std::vector<format::Path> logs = format::node_logs(run.path);  // anew, so that NFS looks again
        std::erase_if(
            silent, [&](const auto& node) { return take_answers(logs, node.first, request, answers) >= node.second; });
    }
    if (!silent.empty())
        answers.troubles.push_back(fmt::format("{} did not answer, {} among them",
                                               table::counted(std::ssize(silent), "node"), silent.begin()->first));
    return answers;
}

}  // namespace

int stacks(const Words& words) {
    Options options("parscope stacks [RUN] [OPTIONS]",
                    "Shows what every rank is doing now, and who waits for whom. The job goes on.");
    options.details(
        "It prints each rank's stack trace, and says if there is a deadlock. It asks through the run's folder, so it "
        "works from a login node that may write there. Each running thread is stopped only while its stack is copied. "
        "Where `ptrace` is refused, the pending calls and their sites remain.");
    bool is_full = false;
    RankOption ranks;
    options.flag("--full", is_full, "Also show the inside of MPI calls, and libraries' own threads");
    options.details("Of a Python program it shows all frames and all threads.");
    ranks.add_to(options);
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    const auto chosen = ranks.ranges();
    const std::string path = run_named_by(*others);

    text::StackAnswers answers;
    const auto has_been_stored = [](const model::Run& run) { return !run.processes.empty() || run.end; };
    if (const model::Run before = load_when(path, has_been_stored);
        analysis::overview_of(before).status == analysis::Status::running)
        answers = ask_collectors(before);
    const model::Run run = model::load_run(path);
    const analysis::Analysis analysis(run);
    const analysis::Query query{analysis, table::By::nothing, chosen};
    query.require_ranks();
    print(text::stacks_text(query, answers, is_full, table::Style::of(STDOUT_FILENO)));
    return 0;
}

}  // namespace parscope::cli
