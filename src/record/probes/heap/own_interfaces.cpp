// An allocator's own functions may free a block that `malloc` gave, which would else be live for ever. They are not
// exported, since a program may look for them to tell which allocator it has.
#include <algorithm>

#include "record/probes/heap/following.hpp"
#include "record/runtime/symbol_patching.hpp"

namespace parscope::heap {
namespace {

// Those of C23, jemalloc, tcmalloc and mimalloc that end the block in their first argument.
constexpr std::string_view releases[] = {"free_sized",   "free_aligned_sized", "dallocx",  "sdallocx",   "rallocx",
                                         "tc_free",      "tc_free_sized",      "tc_cfree", "tc_realloc", "mi_free",
                                         "mi_free_size", "mi_realloc"};

void handle_release(runtime::Trampoline& trampoline, runtime::Arguments& arguments) {
    if (void* const block = reinterpret_cast<void*>(arguments[0]); runtime::may_be_known(block)) note_release(block);
    pass_on(trampoline, arguments, 0);
}

PARSCOPE_SYMBOL_PATCHER(
        .is_library =
            [](const runtime::LinkedObject& object) {
                return object.find("dallocx") || object.find("tc_free") || object.find("mi_free");
            },
        .is_wanted = [](std::string_view name) { return std::ranges::find(releases, name) != std::end(releases); },
        .trampoline_for = [](const runtime::Import& import) -> std::optional<runtime::Trampoline> {
            if (import.is_from_library) return std::nullopt;
            return runtime::Trampoline{.handle = handle_release};
        });

}  // namespace
}  // namespace parscope::heap
