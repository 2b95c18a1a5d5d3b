// The Python frames of a thread in another process, and their place in its native stack.
#pragma once

#include "record/symbols/live_stacks.hpp"
#include "record/symbols/process_memory.hpp"

namespace parscope::symbols {

struct PythonStack {
    std::vector<std::vector<StackFrame>> groups;  // innermost first, one for each call of the evaluator
    bool is_whole = false;
};

// The thread goes on meanwhile. One whose frames change too quickly to be read has none.
PythonStack read_python_stack(pid_t tid, const python::Interpreter& interpreter);

void add_python_frames(ThreadStack& stack, const PythonStack& python, const python::Interpreter& interpreter,
                       const Mappings& mappings);

}  // namespace parscope::symbols
