#include "record/symbols/live_stacks.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <tuple>

#include "record/generated/bare_frame.hpp"
#include "record/symbols/frame_rules.hpp"
#include "record/symbols/live_generated.hpp"
#include "record/symbols/python_stacks.hpp"
#include "record/symbols/thread_snapshot.hpp"

namespace parscope::symbols {
namespace {

// A path at which we can open the very file that a process has mapped.
struct Source {
    std::string path;
    Stamp stamp;
};

Source find_source(pid_t tid, const Range<MappedFile>& mapping) {
    const MappedFile& file = mapping.value;
    if (file.path == vdso_path) return {file.path};
    // A deleted program is still at `exe`. A deleted library is at `map_files`, which needs privileges.
    const std::vector<std::string> paths =
        file.deleted ? std::vector{fmt::format("/proc/{}/exe", tid),
                                   fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, mapping.start, mapping.end)}
                     : std::vector{fmt::format("/proc/{}/root{}", tid, file.path), file.path};
    for (const std::string& path : paths) {
        struct stat status {};
        if (stat(path.c_str(), &status) == 0 && (!file.deleted || status.st_ino == file.inode))
            return {path, Stamp::of(status)};
    }
    return {};
}

// Julia, for one, writes its code through a second mapping of a file that has no name.
bool is_in_file(const MappedFile& file) {
    const bool has_no_name = file.deleted && (file.path.starts_with("/memfd:") || file.path == "/dev/zero" ||
                                              file.path.find("/julia-codegen-") != std::string::npos);
    return (file.path.starts_with('/') && !has_no_name) || file.path == vdso_path;
}

struct Module {
    Module(const std::string& path, const Source& source)
        : names({path, {}, source.stamp.size, source.stamp.modified_ns}, source.path),
          rules(ElfFile::open(source.path)) {}

    Names names;
    FrameRules rules;
};

std::vector<pid_t> threads_of(pid_t pid, std::error_code& error) {
    std::vector<pid_t> tids;
    for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), error), end; task != end;
         task.increment(error))
        tids.push_back(static_cast<pid_t>(std::strtol(task->path().filename().c_str(), nullptr, 10)));
    std::ranges::sort(tids, {}, [&](pid_t tid) { return std::pair(tid != pid, tid); });
    return tids;
}

}  // namespace

struct LiveStacks::Modules {
    std::map<std::tuple<std::string, uint64_t, Stamp>, Module> by_identity;
    std::map<uint64_t, Module*> by_start;  // in the process at hand, to spare a shared file system a `stat` a frame
    std::optional<LiveGenerated> live_generated;  // likewise

    Module& of(pid_t tid, const Range<MappedFile>& mapping) {
        Module*& module = by_start[mapping.start];
        if (module == nullptr) {
            const MappedFile& file = mapping.value;
            const Source source = find_source(tid, mapping);
            module = &by_identity.try_emplace({file.path, file.inode, source.stamp}, file.path, source).first->second;
        }
        return *module;
    }

    ThreadStack unwind(pid_t tid, const ThreadSnapshot& snapshot, const Mappings& mappings) {
        ThreadStack stack{tid};
        Step step{Step::Result::caller, snapshot.registers, true};
        while (step.result == Step::Result::caller && stack.frames.size() < max_depth) {
            const uint64_t at = step.caller[program_counter].value_or(0) - (step.from_signal ? 0 : 1);
            const Range<MappedFile>* mapping = mappings.find(at);
            if (mapping == nullptr || !is_in_file(mapping->value)) {
                stack.frames.push_back({{}, at, live_generated->names_at(tid, at)});
                step = live_generated->step(tid, at, step, snapshot.stack);
                continue;
            }
            Module& module = of(tid, *mapping);
            uint64_t address = module.rules.address_of(at - mapping->start + mapping->value.offset).value_or(0);
            const bool is_return = !step.from_signal;
            const std::optional<Step> interrupted = leave_signal_frame(step.caller, snapshot.stack);
            const Step from = std::exchange(
                step, interrupted ? *interrupted : module.rules.step(address, step.caller, snapshot.stack));
            if (step.result == Step::Result::lost && generated::holds_v8(mapping->value.path))
                step = live_generated->step(tid, at, from, snapshot.stack);
            // A handler returns to the first byte of the signal trampoline, which made no call.
            if (is_return && step.from_signal) address++;
            stack.frames.push_back({mapping->value.path, address, module.names.at(address), at});
        }
        stack.whole = step.result == Step::Result::outermost;
        return stack;
    }
};

LiveStacks::LiveStacks() : modules_(std::make_unique<Modules>()) {}

LiveStacks::~LiveStacks() = default;

ProcessStacks LiveStacks::of(pid_t pid, const python::Interpreter& python) {
    std::error_code error;
    const std::vector<pid_t> tids = threads_of(pid, error);
    Mappings mappings;
    for (auto tid = tids.begin(); tid != tids.end() && mappings.empty(); ++tid) mappings = read_mappings(*tid);

    // All are taken before any is named, so that they show nearly the same moment.
    std::vector<ThreadSnapshot> snapshots;
    snapshots.reserve(tids.size());
    std::vector<PythonStack> python_stacks;
    for (const pid_t tid : tids) {
        snapshots.push_back(take_snapshot(pid, tid, mappings));
        python_stacks.push_back(snapshots.back().error == 0 ? read_python_stack(tid, python) : PythonStack());
    }

    modules_->by_start.clear();
    modules_->live_generated.emplace(mappings);
    ProcessStacks stacks;
    ProcessStacks failure{{}, ESRCH, "the process has ended"};
    for (size_t i = 0; i < tids.size(); i++) {
        const ThreadSnapshot& snapshot = snapshots[i];
        if (snapshot.error == 0) {
            stacks.threads.push_back(modules_->unwind(tids[i], snapshot, mappings));
            add_python_frames(stacks.threads.back(), python_stacks[i], python, mappings);
        } else if (snapshot.error != ESRCH) {
            stacks.threads.push_back({tids[i], {}, false, snapshot.reason});
            failure = {{}, snapshot.error, snapshot.reason};
        }
    }
    const bool none =
        std::ranges::all_of(stacks.threads, [](const ThreadStack& stack) { return stack.frames.empty(); });
    return none ? failure : stacks;
}

}  // namespace parscope::symbols
