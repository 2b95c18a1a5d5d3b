#include "record/symbols/python_stacks.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "record/python/merge.hpp"
#include "record/python/walk.hpp"
#include "record/runtime/arch/arch.hpp"

namespace parscope::symbols {
namespace {

// Each page is read once. That saves system calls, and the frames that share one are of the same moment.
struct RemotePages {
    static constexpr uint64_t page_size = 4096;

    bool copy(void* to, uint64_t from, size_t size) {
        for (auto* next = static_cast<char*>(to); size != 0;) {
            const auto [page, is_new] = pages.try_emplace(from / page_size, page_size);
            if (is_new)
                page->second.resize(read_memory(tid, from / page_size * page_size, page->second.data(), page_size));
            if (page->second.size() != page_size) return false;
            const size_t part = std::min(size, page_size - from % page_size);
            next = std::copy_n(&page->second[from % page_size], part, next);
            from += part;
            size -= part;
        }
        return true;
    }

    pid_t tid;
    std::map<uint64_t, std::vector<char>> pages;
};

std::optional<PythonStack> try_python_stack(pid_t tid, const python::Interpreter& interpreter) {
    RemotePages memory{tid};
    python::Reader reader(interpreter, memory);
    const uint64_t thread = reader.find_thread([&](uint64_t pthread) {
        pid_t its_tid = 0;
        return memory.copy(&its_tid, pthread + arch::tid_in_pthread, sizeof its_tid) && its_tid == tid;
    });
    PythonStack stack;
    std::vector<StackFrame> group;
    size_t depth = 0;
    bool was_import = false;
    const auto add = [&](const python::Call& call) {
        python::NameRoom room;
        const auto [function, file, line] = reader.names_of(call, room);
        const bool repeats = std::exchange(was_import, file == schema::import_module) && was_import;
        if (function.empty() || repeats) return true;
        group.push_back({std::string(file), 0, {{std::string(function), std::string(line != 0 ? file : ""), line}}});
        return ++depth < LiveStacks::max_depth;
    };
    const auto end_group = [&] { stack.groups.push_back(std::exchange(group, {})); };
    stack.is_whole = thread != 0 && reader.walk(thread, add, end_group);
    if (!group.empty()) end_group();
    if (!reader.is_sound()) return std::nullopt;
    return depth != 0 ? stack : PythonStack();
}

}  // namespace

PythonStack read_python_stack(pid_t tid, const python::Interpreter& interpreter) {
    constexpr int attempts = 20;
    for (int attempt = 0; attempt < attempts && interpreter.layout.minor != 0; attempt++)
        if (std::optional<PythonStack> stack = try_python_stack(tid, interpreter)) return std::move(*stack);
    return {};
}

void add_python_frames(ThreadStack& stack, const PythonStack& python, const python::Interpreter& interpreter,
                       const Mappings& mappings) {
    using python::Native;
    const Range<MappedFile>* own = mappings.find(interpreter.evaluator.start);
    if (python.groups.empty() || own == nullptr) return;
    std::vector<Native> kinds;
    kinds.reserve(stack.frames.size());
    for (const StackFrame& frame : stack.frames) {
        const bool is_trampoline = frame.module.empty() && !kinds.empty() && kinds.back() == Native::evaluator;
        const bool is_interpreters = is_trampoline || (interpreter.has_own_file && frame.module == own->value.path) ||
                                     python::is_standard_extension(frame.module);
        kinds.push_back(interpreter.evaluates_at(frame.loaded_at) ? Native::evaluator
                        : is_interpreters                         ? Native::interpreter
                                                                  : Native::other);
    }
    std::vector<StackFrame> merged;
    python::merge(
        kinds, stack.whole, python.groups.size(), [&](size_t place) { merged.push_back(stack.frames[place]); },
        [&](size_t group) { merged.insert(merged.end(), python.groups[group].begin(), python.groups[group].end()); });
    stack.frames = std::move(merged);
    stack.whole = python.is_whole;
}

}  // namespace parscope::symbols
