// A short way to the definitions that this library stands in front of. Each process asks for some two hundred as it
// starts, and the loader takes long over each, longest over one that is absent.
#include "record/runtime/next.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cerrno>
#include <optional>

#include "record/runtime/linked_object.hpp"

extern "C" void* __real_dlsym(void* handle, const char* name);

namespace parscope::runtime {
namespace {

// The first objects after this one, in the order in which the loader searches them. They come no later than the loader
// itself, so the program began with them, and they stay.
struct Successors {
    std::optional<LinkedObject> objects[8];
    const link_map* last = nullptr;
    std::atomic<size_t> count{0};
};
constinit Successors successors;

// After a sanitizer has been bypassed.
[[gnu::constructor(102)]] void find_successors() {
    const link_map* map = own_link_map();
    const link_map* loader = map;
    while (loader != nullptr && loader->l_addr != _r_debug.r_ldbase) loader = loader->l_next;
    if (loader == nullptr) return;
    size_t count = 0;
    find_loaded([&](const dl_phdr_info& loaded) {
        if (loaded.dlpi_name != map->l_next->l_name) return false;
        successors.objects[count++].emplace(loaded);
        successors.last = map = map->l_next;
        return map == loader || count == std::size(successors.objects);
    });
    successors.count = count;
}

}  // namespace

uintptr_t missing_function(uintptr_t /*a*/, uintptr_t /*b*/, uintptr_t /*c*/, uintptr_t /*d*/, uintptr_t /*e*/,
                           uintptr_t /*f*/) {
    errno = ENOSYS;
    return static_cast<uintptr_t>(-1);
}

// The linker leads the library's own calls here. Whatever is in doubt is left to the loader.
extern "C" void* __wrap_dlsym(void* handle, const char* name) {
    if (const size_t count = handle == RTLD_NEXT ? successors.count.load() : 0) {
        const SymbolName wanted(name);
        Definition found;
        for (size_t i = 0; i < count && !found; i++) found = successors.objects[i]->find(wanted);
        if (found ? found.is_plain : successors.last->l_next == nullptr) return found.bound;
    }
    void* const definition = __real_dlsym(handle, name);
    asm volatile("");  // no tail call: the loader goes by its caller, which must be in this library
    return definition;
}

}  // namespace parscope::runtime
