// The generated code of a running process, read from outside it: its names, and the way from it to its callers.
#pragma once

#include <list>

#include "record/generated/jit_interface.hpp"
#include "record/symbols/frame_rules.hpp"
#include "record/symbols/generated_object.hpp"
#include "record/symbols/perf_map.hpp"

namespace parscope::symbols {

// For one look at one process. It reads nothing until it is asked.
class LiveGenerated {
public:
    explicit LiveGenerated(const Mappings& mappings) : mappings_(mappings) {}

    // Never empty.
    std::vector<Frame> names_at(pid_t tid, uint64_t address);

    // `from` is the step that led to this frame, whose instruction is at `address`.
    Step step(pid_t tid, uint64_t address, const Step& from, const StackCopy& stack);

private:
    struct Object {
        generated::Entry entry;
        std::unique_ptr<Names> names;  // these two once a stack has it
        std::unique_ptr<FrameRules> rules;
    };

    void read(pid_t tid);
    Object* object_at(pid_t tid, uint64_t address);

    const Mappings& mappings_;
    bool is_read_ = false;
    std::list<Object> objects_;
    RangeIndex<Object*> code_;
    LoopNames loops_;
    PerfMap map_;
};

}  // namespace parscope::symbols
