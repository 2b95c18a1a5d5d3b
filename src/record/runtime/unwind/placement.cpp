#include "record/runtime/unwind/placement.hpp"

#include <array>
#include <atomic>
#include <bit>

#include "record/channel/hash.hpp"
#include "record/runtime/lazy_array.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/unwind/loader.hpp"
#include "record/runtime/unwind/registered.hpp"

namespace parscope::runtime {
namespace {

struct Known {
    Placement placement;  // empty in a free slot
    uintptr_t link_map = 0;
    uintptr_t frame_index = 0;
    uint64_t name_hash = 0;
};

// A sequence lock for which nobody waits: a slot that is being written is passed over.
class Slot {
public:
    // Returns the version that was read, which is odd if nothing was.
    uint64_t read(Known& known) const {
        const uint64_t version = version_.load(std::memory_order_acquire);
        Words words;
        for (size_t i = 0; i < words.size(); i++) words[i] = words_[i].load(std::memory_order_relaxed);
        std::atomic_thread_fence(std::memory_order_acquire);
        const bool is_whole = version % 2 == 0 && version_.load(std::memory_order_relaxed) == version;
        known = is_whole ? std::bit_cast<Known>(words) : Known{};
        return is_whole ? version : 1;
    }

    bool replace(uint64_t version, const Known& known) {
        if (version % 2 != 0 || !version_.compare_exchange_strong(version, version + 1)) return false;
        std::atomic_thread_fence(std::memory_order_release);
        const auto words = std::bit_cast<Words>(known);
        for (size_t i = 0; i < words.size(); i++) words_[i].store(words[i], std::memory_order_relaxed);
        version_.store(version + 2, std::memory_order_release);
        return true;
    }

private:
    using Words = std::array<uint64_t, sizeof(Known) / sizeof(uint64_t)>;

    std::atomic<uint64_t> version_{0};
    std::atomic<uint64_t> words_[Words().size()] = {};
};

constexpr int hint_bits = 10;

constinit LazyArray<Slot, 128, max_modules> slots;
constinit std::atomic<uint32_t> slots_used{0};
constinit std::atomic<uint16_t> hints[1 << hint_bits];  // the slot that last held an address like this

std::atomic<uint16_t>& hint_for(uintptr_t key) { return hints[key * 0x9e3779b97f4a7c15 >> (64 - hint_bits)]; }

template <class Matches>
[[gnu::always_inline]] inline bool find(std::atomic<uint16_t>& hint, Known& known, Matches matches) {
    slots[hint.load(std::memory_order_acquire)].read(known);
    if (matches(known)) return true;
    for (uint32_t i = 0; i < slots_used.load(std::memory_order_acquire); i++) {
        slots[i].read(known);
        if (!matches(known)) continue;
        hint.store(i, std::memory_order_release);
        return true;
    }
    return false;
}

void remember(const Known& known) {
    for (uint32_t i = 0; slots.make(i) != nullptr; i++) {
        Known present;
        const uint64_t version = slots[i].read(present);
        if (present.link_map != 0 || !slots[i].replace(version, known)) continue;
        for (uint32_t used = slots_used; used <= i && !slots_used.compare_exchange_weak(used, i + 1);) continue;
        return;
    }
}

Placement read_placement(const LoadedObject& object, uintptr_t address) {
    Image image;
    if (object.link_map == 0 || !read_image(object, image)) return {};
    const Range mapped = can_ask_loader() ? object.mapped : image.mapped;
    if (!mapped.holds(address)) return {};
    find_file(object, image);
    image.module.path = image.path;
    const uint32_t module = identify_module(image.module);
    const Placement placement{mapped, module == 0 ? 0 : image.bias, module, image.table};
    remember({placement, object.link_map, object.frame_index, image.name_hash});
    return placement;
}

[[gnu::noinline]] Placement learn(const LoadedObject& object, uintptr_t address) {
    Placement placement;
    on_own_stack([&] { placement = read_placement(can_ask_loader() ? object : object_at(address), address); });
    return placement;
}

Placement known_placement_of(uintptr_t address) {
    Known known;
    const auto holds = [address](const Known& one) { return one.placement.mapped.holds(address); };
    return find(hint_for(address >> 16), known, holds) ? known.placement : Placement{};
}

bool is_loaded(Known known) {
    const auto is_it = [](dl_phdr_info* object, size_t, void* argument) -> int {
        const Known& wanted = *static_cast<Known*>(argument);
        return object->dlpi_addr == wanted.placement.bias &&
               channel::mix_text(0, object->dlpi_name) == wanted.name_hash;
    };
    return dl_iterate_phdr(is_it, &known) != 0;
}

}  // namespace

// The loader is asked every time if it can be, since libc unloads some libraries without calling `dlclose`.
Placement placement_of(uintptr_t address) {
    if (!can_ask_loader()) {
        const Placement placement = known_placement_of(address);
        return placement.mapped.high != 0 ? placement : learn({}, address);
    }
    const LoadedObject object = object_at(address);
    if (object.link_map == 0) return {};
    Known known;
    const auto is_same = [&object](const Known& one) {
        return one.link_map == object.link_map && one.frame_index == object.frame_index &&
               one.placement.mapped.low == object.mapped.low && one.placement.mapped.high == object.mapped.high;
    };
    return find(hint_for(object.mapped.low), known, is_same) ? known.placement : learn(object, address);
}

Placement quick_placement_of(uintptr_t address) {
    return can_ask_loader() ? placement_of(address) : known_placement_of(address);
}

Placement placement_of_code(uintptr_t address) {
    const Placement placement = placement_of(address);
    return placement.mapped.high != 0 ? placement : registered_placement_of(address);
}

CodeAddress locate_code(uintptr_t address) { return placement_of_code(address).locate(address); }

bool forget_unloaded_modules() {
    bool is_any_gone = false;
    for (uint32_t i = 0; i < slots_used; i++) {
        Known known;
        const uint64_t version = slots[i].read(known);
        if (known.link_map == 0 || is_loaded(known)) continue;
        slots[i].replace(version, {});
        is_any_gone = true;
    }
    return is_any_gone;
}

}  // namespace parscope::runtime
