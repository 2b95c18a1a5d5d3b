// Keeps a sanitizer from taking parscope's work for the program's. It stands in front of libc's functions and checks
// the memory that they touch, but cannot see how parscope's threads take turns, nor what they have initialised. So this
// library's own calls are bound straight to libc. Those that it passes on for the program still go to the sanitizer.
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <algorithm>
#include <cstring>

#include "record/runtime/guards.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/object_holding.hpp"

namespace parscope::runtime {
namespace {

// A sanitizer must know of every block and every library.
bool is_shared_with_sanitizer(std::string_view name) {
    constexpr std::string_view names[] = {"malloc", "calloc", "realloc", "free", "realpath", "dlopen", "dlclose"};
    return std::ranges::find(names, name) != std::end(names);
}

// Before this library's other constructors. The name is one that each sanitizer which checks memory stands in front of.
[[gnu::constructor(101)]] void bypass_sanitizer() {
    const KeepErrno keep;
    const std::optional<LinkedObject> sanitizer = object_holding(reinterpret_cast<const void*>(&strlen));
    if (!sanitizer || sanitizer->find("gnu_get_libc_version")) return;
    std::optional<LinkedObject> own = object_holding(reinterpret_cast<const void*>(&bypass_sanitizer));
    void* const libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    if (!own || libc == nullptr) return;
    own->for_each_import(false, [&](const char* name, void** word, bool /*is_for_calls_only*/) {
        if (*word == nullptr || *word != sanitizer->function(name) || is_shared_with_sanitizer(name)) return;
        void* definition = own->function(name);
        if (definition == nullptr) definition = dlsym(libc, name);
        if (definition != nullptr) own->replace(word, *word, definition);
    });
    own->protect_again();
    dlerror();
}

}  // namespace
}  // namespace parscope::runtime

// AddressSanitizer refuses to start behind another library. The environment tells it otherwise too, but a script may
// set that variable anew.
PARSCOPE_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }
