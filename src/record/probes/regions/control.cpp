// Nothing tells whether a call has a second argument. What looks like a name is taken for one, and taken back if level
// 0 ends its region.
#include "record/probes/regions/control.hpp"

#include <charconv>

#include "record/probes/regions/notes.hpp"
#include "record/probes/regions/stack.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::regions {
namespace {

constexpr int flush_level = 2;

constinit std::atomic<bool> uses_names{false};   // a call with -1 has been seen
constinit std::atomic<bool> uses_levels{false};  // level 0 has ended a region

using Buffer = std::array<char, 128>;

// Empty unless a short printable text lies there.
Text name_at(uintptr_t address, Buffer& buffer) {
    const size_t in_page = std::min<size_t>(buffer.size(), runtime::min_page - address % runtime::min_page);
    buffer.fill('\n');
    if (!runtime::copy_if_readable(buffer.data(), address, in_page)) return {};
    if (in_page < buffer.size() && memchr(buffer.data(), 0, in_page) == nullptr)
        runtime::copy_if_readable(buffer.data() + in_page, address + in_page, buffer.size() - in_page);
    const auto* end = std::ranges::find_if(buffer, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
    return end == buffer.end() || *end != '\0' ? Text() : Text(buffer.data(), end - buffer.data());
}

Text name_of_level(int level, Buffer& buffer) {
    constexpr Text call = "MPI_Pcontrol(";
    char* end = std::to_chars(std::ranges::copy(call, buffer.data()).out, buffer.data() + 64, level).ptr;
    *end++ = ')';
    return {buffer.data(), end};
}

bool is_control(const Frame& frame) { return frame.family == Family::control; }

// Its tag is its level, or 0 if it has a name.
bool is_level(const Frame& frame) { return is_control(frame) && frame.tag != 0; }

void end_named(Tree& tree, Text name) {
    uses_names = true;
    const uint64_t key = hash_of(name);
    Frame* frame = innermost(tree, [&](const Frame& open) { return is_control(open) && open.key == key; });
    if (frame == nullptr) frame = innermost(tree, is_control);
    if (frame == nullptr) return warn_unbalanced("MPI_Pcontrol(-1)", name);
    frame->node->metrics->is_unnamed = 0;
    end_frame(tree, *frame);
}

}  // namespace

void doubt_name(const Frame& frame) {
    if (!is_level(frame) && !uses_names) frame.node->metrics->is_unnamed = 1;
}

void control(runtime::Thread& /*thread*/, int level, uintptr_t next_argument, uint64_t caller) {
    const Entered tree;
    if (!tree) return;
    Buffer buffer{};
    if (level == -1) return end_named(*tree, name_at(next_argument, buffer));
    const auto begin = [&](Text name, int tag) {
        begin_region(*tree, hash_of(name), Family::control, tag, [&] { return Naming{.name = name, .place = caller}; });
    };
    if (const Text name = level == 1 && (uses_names || !uses_levels) ? name_at(next_argument, buffer) : Text();
        !name.empty())
        return begin(name, 0);
    const Text name = name_of_level(level, buffer);
    if (level <= 0 || level == flush_level) mark(*tree, name);
    if (level < 0 || level == flush_level) return;
    while (Frame* frame = innermost(*tree, uses_names ? is_level : is_control)) {
        if (level != 0 && frame->tag == static_cast<uintptr_t>(level)) return;
        doubt_name(*frame);
        end_frame(*tree, *frame);
        uses_levels = true;
    }
    if (level != 0) begin(name, level);
}

}  // namespace parscope::regions
