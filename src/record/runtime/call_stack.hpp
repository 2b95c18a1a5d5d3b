// The call stacks of events that come again and again, such as allocations: how a probe finds them quickly, and how it
// stores them.
#pragma once

#include <span>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/frame_shape.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/unwind/registers.hpp"
#include "record/runtime/unwind/unwind.hpp"

namespace parscope::runtime {

// Walks one thread's stack by the remembered shapes of its frames, at a few nanoseconds each.
class Retracer {
public:
    // Call it before each walk. True if a library has been unloaded, so that return addresses may mean other code.
    bool forget_if_stale() {
        const uint32_t now = unloads.load(std::memory_order_relaxed);
        if (std::exchange(unloads_, now) == now) return false;
        clear();
        return true;
    }
    void clear() { frames_.clear(); }
    uint32_t unloads_seen() const { return unloads_; }

    // Where it does not, the unwinder must be asked.
    static bool can_walk(const Frame& frame, const StackBounds& bounds) {
        return frame.stack_pointer >= bounds.low && frame.stack_pointer <= bounds.high;
    }

    // The return addresses, innermost first, as far as frames are plain. It reads only the part of the stack that is
    // known to be there. Those before the first that is not `is_skipped` are left out.
    template <class Skip = std::nullptr_t>
    [[gnu::always_inline]] std::span<uint64_t> walk(Frame frame, const StackBounds& bounds, std::span<uint64_t> room,
                                                    Skip is_skipped = {}) {
        constexpr bool may_skip = !std::is_null_pointer_v<Skip>;
        const uintptr_t stack_top = bounds.high;
        for (size_t count = 0;;) {
            room[count++] = frame.return_address;
            KnownFrame* known = count < room.size() ? frames_.insert(frame.return_address) : nullptr;
            if (known == nullptr) return room.first(count);
            if (!known->is_known) [[unlikely]] {
                *known = {FrameShape::at(frame.return_address), true};
                if constexpr (may_skip) known->is_skipped = is_skipped(locate_code(frame.return_address - 1));
            }
            if (may_skip && count == 1 && known->is_skipped) count = 0;
            const uintptr_t top = known->shape.top_of(frame);
            if (!known->shape.is_plain() || top <= frame.stack_pointer || top > stack_top) return room.first(count);
            frame = known->shape.caller_of(frame);
        }
    }

private:
    struct KnownFrame {
        FrameShape shape;
        bool is_known;
        bool is_skipped;
    };

    FlatMap<KnownFrame> frames_;  // by return address
    uint32_t unloads_ = 0;
};

inline uint64_t hash_of_frames(uint64_t hash, std::span<const uint64_t> frames) {
    for (const uint64_t frame : frames) hash = (hash + frame) * 0x6a09e667f3bcc909;
    return hash;
}

// Turns return addresses into the CodeAddress of their calls.
inline void locate_calls(std::span<uint64_t> frames) {
    for (uint64_t& frame : frames) frame = locate_code(frame - 1);
}

// Stores a stack as a chain of series, each the parent of its callee, and returns the innermost. `known` has those that
// there are already.
template <class Record>
RecordId share_callers(FlatMap<RecordId>& known, std::span<const CodeAddress> callers) {
    RecordId parent = 0;
    for (size_t i = callers.size(); i-- > 0;) {
        RecordId* id = known.insert(channel::mix(parent, callers[i]) | 1);
        if (id == nullptr) return 0;
        if (*id == 0) *id = add_series<Record>({.parent = parent, .place = callers[i]}).id;
        parent = *id;
    }
    return parent;
}

}  // namespace parscope::runtime
