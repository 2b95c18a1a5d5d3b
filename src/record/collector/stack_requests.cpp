#include "record/collector/stack_requests.hpp"

#include <fcntl.h>

#include <algorithm>

#include "error/error.hpp"
#include "record/channel/rendezvous.hpp"

namespace parscope::collector {
namespace {

format::ProcessStacks stacks_of(symbols::LiveStacks& live, int pid, const python::Interpreter& python) {
    const symbols::ProcessStacks taken = live.of(pid, python);
    format::ProcessStacks process{.pid = pid, .why_none = taken.reason};
    for (const symbols::ThreadStack& stack : taken.threads) {
        if (stack.frames.empty()) {
            process.why_none = stack.why_empty;
            continue;
        }
        format::ThreadStack& thread = process.threads.emplace_back(format::ThreadStack{stack.tid, {}, stack.whole});
        for (const symbols::StackFrame& frame : stack.frames)
            for (const symbols::Frame& named : frame.functions)
                thread.frames.push_back({named.function, frame.module, named.file, named.line});
    }
    return process;
}

uint64_t request_in(const format::Path& run) {
    // NFS remembers that a file is missing until its folder is opened again.
    const Descriptor folder(open(run.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    try {
        return format::read_stacks(format::stacks_request(run)).value_or(format::Stacks()).request;
    } catch (const Error&) {
        return 0;
    }
}

}  // namespace

void StackRequests::serve(Recorder& recorder) {
    WorkQueue& in_folder = recorder.storage().queue();
    if (recorder.take_turn_to_look() && !recorder.storage().is_stalled()) {
        in_folder.perform([this] {
            const uint64_t found = request_in(log_.parent_path());
            const Nanoseconds asked = format::time_of_news_request(log_.parent_path());
            const bool wants_news = news_asked_.exchange(asked) != asked;
            if (latest_.exchange(found) != found || wants_news) kill(getpid(), channel::wake_signal);
        });
    }
    if (const Nanoseconds asked = news_asked_; std::exchange(news_answered_, asked) != asked) {
        recorder.name_all(std::chrono::milliseconds(100));
        recorder.store_afresh(Recorder::Reading::quick);
    }
    const uint64_t request = latest_;
    if (request == 0 || request == answered_) return;
    answered_ = request;
    recorder.symbolizer().name_all();
    recorder.store_afresh(Recorder::Reading::thorough);
    const bool has_ranks = std::ranges::any_of(recorder.processes(), &TrackedProcess::is_rank);
    std::vector<std::pair<int, python::Interpreter>> pids;
    for (const TrackedProcess& process : recorder.processes())
        if (!process.has_ended() && (process.is_rank() || !has_ranks))
            pids.emplace_back(process.pid(), process.interpreter());
    recorder.symbolizer().queue().perform([&in_folder, log = log_, live = stacks_, request, pids] {
        format::Stacks answer{request};
        for (const auto& [pid, python] : pids) answer.processes.push_back(stacks_of(*live, pid, python));
        // After the counts, which the asker reads next.
        in_folder.perform([log, answer] { format::write_stacks(format::stacks_answer(log), answer); });
    });
}

}  // namespace parscope::collector
