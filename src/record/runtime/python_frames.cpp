#include "record/runtime/python_frames.hpp"

#include <array>

#include "record/channel/hash.hpp"
#include "record/python/merge.hpp"
#include "record/python/walk.hpp"
#include "record/runtime/mappings.hpp"
#include "record/runtime/named_code.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {
namespace {

using python::Native;

constexpr size_t max_python_frames = 256;

struct DirectMemory {
    [[gnu::always_inline]] static bool copy(void* to, uintptr_t from, size_t size) {
        memcpy(to, reinterpret_cast<const void*>(from), size);
        return true;
    }
};

// For the length of one walk, in which the thread itself frees nothing. No copy is as long as a page.
class CheckedMemory {
public:
    CheckedMemory() { pages_.fill(no_page); }

    [[gnu::always_inline]] bool copy(void* to, uintptr_t from, size_t size) {
        const uintptr_t last = from + size - 1;
        if (((from ^ last_page_) | (last ^ last_page_)) < min_page && last_page_ != no_page) [[likely]]
            return DirectMemory::copy(to, from, size);
        return size == 0 ||
               (has(from) && ((from ^ last) < min_page || has(last)) && DirectMemory::copy(to, from, size));
    }

private:
    [[gnu::always_inline]] bool has(uintptr_t address) {
        const uintptr_t page = address & -min_page;
        const size_t place = page * 0x9e3779b97f4a7c15 >> 58;
        if (pages_[place] != page && !find_or_ask(page, place)) return false;
        last_page_ = page;
        return true;
    }

    // Two pages that took turns at one place would cost a system call at every frame.
    [[gnu::noinline]] bool find_or_ask(uintptr_t page, size_t place) {
        constexpr int max_probes = 8;
        for (int probe = 0; probe < max_probes && pages_[place] != no_page; probe++) {
            if (pages_[place] == page) return true;
            place = (place + 1) % pages_.size();
        }
        if (!is_page_readable(page)) return false;
        pages_[place] = page;
        return true;
    }

    static constexpr uintptr_t no_page = 1;
    uintptr_t last_page_ = no_page;
    std::array<uintptr_t, 64> pages_;
};

// Threads share these without a lock: the check of an entry that two have written at once fits no key.
struct KnownCall {
    std::atomic<uint64_t> check;  // its key, xor its address
    std::atomic<CodeAddress> address;
};
constexpr int known_call_bits = 13;
constinit std::atomic<std::array<KnownCall, 1 << known_call_bits>*> known_calls{nullptr};

constexpr CodeAddress no_frame = 1;

template <class Memory>
[[gnu::noinline]] CodeAddress name_call(python::Reader<Memory>& reader, const python::Call& call) {
    CodeAddress address = no_frame;
    on_own_stack([&] {
        python::NameRoom room;
        const auto [function, file, line] = reader.names_of(call, room);
        if (function.empty() || !reader.is_sound()) return;
        address = at_line(name_code({schema::CodeKind::python, function, line != 0 ? file : "", file}), line);
    });
    return address;
}

template <class Memory>
[[gnu::always_inline]] inline CodeAddress address_of(python::Reader<Memory>& reader, const python::Call& call) {
    // A forked child has its names to give again.
    const uint64_t key = channel::mix(reader.key_of(call), shared.generation);
    auto* table = known_calls.load(std::memory_order_acquire);
    if (table == nullptr && (table = mapped_once(known_calls)) == nullptr) return 0;
    KnownCall& known = (*table)[key >> (64 - known_call_bits)];
    CodeAddress address = known.address.load(std::memory_order_relaxed);
    if ((known.check.load(std::memory_order_relaxed) ^ address) == key) [[likely]]
        return address;
    address = name_call(reader, call);
    if (!reader.is_sound()) return no_frame;
    known.address.store(address, std::memory_order_relaxed);
    known.check.store(key ^ address, std::memory_order_relaxed);
    return address;
}

// Calls `read(reader, thread)`, if the thread has a state. While Python ends, it frees those of threads that still run.
template <class Read>
[[gnu::always_inline]] inline void read_own_thread(Reads reads, Read read) {
    const Python* python = followed_python.load(std::memory_order_acquire);
    if (python == nullptr) return;
    const bool may_be_gone = reads == Reads::checked || python->unloads != unloads.load(std::memory_order_relaxed);
    if (may_be_gone && locate_code(python->interpreter.evaluator.start) != python->evaluator) return;
    const uintptr_t thread = python->own_thread();
    if (thread == 0) return;
    if (reads == Reads::direct && python->is_finalizing() == 0) {
        DirectMemory memory;
        python::Reader reader(python->interpreter, memory);
        return read(reader, thread);
    }
    [&]() __attribute__((noinline)) {
        CheckedMemory memory;
        python::Reader reader(python->interpreter, memory);
        read(reader, thread);
    }
    ();
}

bool is_import(CodeAddress frame) { return channel::is_named(frame) && channel::named_line(frame) == 0; }

struct PythonStack {
    std::array<CodeAddress, max_python_frames> frames;
    std::array<uint16_t, max_python_frames + 1> group_ends;
    size_t size = 0;
    size_t groups = 0;
    bool is_whole = true;

    std::span<const CodeAddress> group(size_t number) const {
        return {frames.data() + (number == 0 ? 0 : group_ends[number - 1]), frames.data() + group_ends[number]};
    }

    void end_group() {
        groups = std::min(groups + 1, group_ends.size());
        group_ends[groups - 1] = size;
    }

    void read(size_t limit, Reads reads) {
        read_own_thread(reads, [&](auto& reader, uintptr_t thread) {
            const auto add = [&](const python::Call& call) {
                const CodeAddress frame = address_of(reader, call);
                const bool repeats = is_import(frame) && size != 0 && frames[size - 1] == frame;
                if (frame != no_frame && !repeats) frames[size++] = frame;
                return size < limit;
            };
            is_whole = reader.walk(thread, add, [&] { end_group(); });
        });
        if (size != (groups == 0 ? 0 : group_ends[groups - 1])) end_group();
    }
};

bool is_standard_extension(uint32_t id) {
    static constinit std::atomic<uint8_t> known[max_modules];  // 1 is no, 2 is yes
    if (id >= max_modules) return false;
    if (known[id].load(std::memory_order_relaxed) == 0) {
        const Module* module = module_by_id(id);
        known[id] = module != nullptr && python::is_standard_extension(module->path) ? 2 : 1;
    }
    return known[id].load(std::memory_order_relaxed) == 2;
}

Native kind_of(const Python& python, CodeAddress frame) {
    if ((frame ^ python.evaluator) >> module_shift != 0)
        return is_standard_extension(frame >> module_shift) ? Native::interpreter : Native::other;
    if (python.interpreter.evaluates_at(frame - python.evaluator + python.interpreter.evaluator.start))
        return Native::evaluator;
    return python.interpreter.has_own_file ? Native::interpreter : Native::other;
}

// Under `python -X perf`, a piece of code in no file stands before each evaluator.
void classify(const Python& python, std::span<const CodeAddress> frames, Native* kinds) {
    for (size_t i = 0; i < frames.size(); i++) {
        const bool is_in_no_file = frames[i] >> module_shift == 0 || channel::is_named(frames[i]);
        const bool is_trampoline = is_in_no_file && i != 0 && kinds[i - 1] == Native::evaluator;
        kinds[i] = is_trampoline ? Native::interpreter : kind_of(python, frames[i]);
    }
}

[[gnu::noinline]] Unwound merged(const Python& python, std::span<CodeAddress> room, Unwound native, Reads reads) {
    std::array<Native, max_python_frames> all_kinds;
    const std::span kinds(all_kinds.data(), std::min(native.frames, all_kinds.size()));
    classify(python, room.first(kinds.size()), kinds.data());
    const auto others = static_cast<size_t>(std::count(kinds.begin(), kinds.end(), Native::other));
    if (native.whole && others == kinds.size()) return native;

    PythonStack stack;
    stack.read(std::min(room.size(), max_python_frames), reads);
    const bool has_frames = stack.size != 0;
    if (!has_frames) {
        if (others == kinds.size()) return native;
        stack.frames[stack.size++] =
            name_code({schema::CodeKind::python, schema::interpreter_function, {}, schema::interpreter_module});
        stack.groups = 0;
        stack.end_group();
    }

    // The native frames that stay are moved out of the way, to the end. Those that do not fit would come last.
    size_t kept = 0;
    for (size_t i = 0; i < kinds.size(); i++)
        if (kinds[i] == Native::other) room[kept++] = room[i];
    const CodeAddress* next = std::copy_backward(room.data(), room.data() + kept, room.data() + room.size());
    size_t size = 0;
    bool fits = true;
    const auto keep = [&](size_t /*place*/) {
        if (fits) room[size++] = *next++;
    };
    const auto add = [&](size_t group) {
        for (const CodeAddress frame : stack.group(group))
            if ((fits = fits && room.data() + size != next)) room[size++] = frame;
    };
    python::merge(kinds, native.whole, stack.groups, keep, add);
    return {size, fits && stack.is_whole && (native.whole || has_frames)};
}

}  // namespace

bool is_interpreters(CodeAddress frame) {
    const Python* python = followed_python.load(std::memory_order_acquire);
    return python != nullptr && kind_of(*python, frame) != Native::other;
}

Unwound add_python_frames(std::span<CodeAddress> room, Unwound native, Reads reads) {
    const Python* python = followed_python.load(std::memory_order_acquire);
    return python != nullptr && native.frames != 0 ? merged(*python, room, native, reads) : native;
}

uint64_t hash_of_python_frames(size_t count, Reads reads) {
    uint64_t hash = 0;
    read_own_thread(reads, [&](auto& reader, uintptr_t thread) {
        const auto add = [&](const python::Call& call) {
            hash = (hash ^ hash >> 32) * 0x6a09e667f3bcc909 + reader.key_of(call);
            return --count != 0;
        };
        reader.walk(thread, add, [] {});
    });
    return hash;
}

// The frame of an import stands for any number, so the stack ends there.
ShortStack::ShortStack(std::span<const CodeAddress> native) {
    size_t count = std::ranges::copy(native.first(std::min(native.size(), max_native)), room).out - room;
    if (has_python()) on_own_stack([&] { count = add_python_frames(room, {count, false}, Reads::direct).frames; });
    for (size_t named = 0; size < count && named < max_python; size++)
        if (channel::is_named(room[size])) named += is_import(room[size]) ? max_python : 1;
}

CodeAddress python_caller() {
    CodeAddress caller = 0;
    read_own_thread(Reads::direct, [&](auto& reader, uintptr_t thread) {
        const auto look = [&](const python::Call& call) {
            const CodeAddress frame = address_of(reader, call);
            if (frame != no_frame && !is_import(frame)) caller = frame;
            return caller == 0;
        };
        reader.walk(thread, look, [] {});
    });
    return caller;
}

}  // namespace parscope::runtime
