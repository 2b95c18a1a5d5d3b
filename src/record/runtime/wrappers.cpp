#include "record/runtime/wrappers.hpp"

#include <atomic>

#include "record/runtime/flat_map.hpp"
#include "record/runtime/trampoline.hpp"

namespace parscope::runtime {
namespace {

constinit FlatMap<void*> wrapped_functions;
constinit std::atomic<bool> has_any{false};

}  // namespace

bool has_wrappers() { return has_any; }

bool note_wrapper(void* wrapper, void* target) {
    has_any = true;
    if (is_trampoline_address(wrapper)) return true;
    void** noted = wrapped_functions.insert(reinterpret_cast<Word>(wrapper));
    if (noted != nullptr) *noted = target;
    return noted != nullptr;
}

void* unwrapped(void* address) {
    if (is_trampoline_address(address)) return trampoline_at(address).target;
    void** noted = wrapped_functions.find(reinterpret_cast<Word>(address));
    return noted != nullptr ? *noted : address;
}

}  // namespace parscope::runtime
