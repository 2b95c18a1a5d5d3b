#include "record/runtime/exports.hpp"

#include <dlfcn.h>

#include "record/runtime/guards.hpp"
#include "record/runtime/object_holding.hpp"

namespace parscope::runtime {
namespace {

// An old glibc lacks these.
[[gnu::constructor]] void withdraw_newer_functions() {
    const ReentrancyGuard guard;
    for (const char* name : {"execveat", "reallocarray", "thrd_create"}) {
        if (dlsym(RTLD_NEXT, name) != nullptr) continue;
        dlerror();
        withdraw_exports({&name, 1});
    }
}

}  // namespace

void withdraw_exports(std::span<const char* const> names) {
    if (names.empty()) return;
    const KeepErrno keep;
    std::optional<LinkedObject> own = object_holding(reinterpret_cast<const void*>(&withdraw_exports));
    if (!own) return;
    for (const char* name : names)
        if (const Definition found = own->find(name)) own->undefine(*found.symbol);
    own->protect_again();
}

}  // namespace parscope::runtime
