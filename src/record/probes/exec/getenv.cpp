// Those who need a variable that is hidden from the program: this library, and the libraries that load parscope's
// tools. Julia's compiler is told one that is in no environment.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "record/channel/settings.hpp"
#include "record/probes/exec/variables.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::exec {
namespace {

constinit decltype(&getenv) next_getenv = nullptr;

// An allocator or a sanitizer asks before the loader may be called.
[[gnu::constructor]] void find_getenv() { next_getenv = PARSCOPE_NEXT(getenv); }

// CUDA's driver, parscope's module for it, and NVTX ask for these.
bool is_for_tools(const char* name) {
    for (const char* known : {channel::injection_variable, channel::cupti_variable, nvtx_variable})
        if (*name == *known && strcmp(name, known) == 0) return true;
    return false;
}

// Julia registers its code for debuggers only if this is set. Its programs' `ENV` asks from other code, and finds
// nothing.
char* value_for_julia(const char* name, void* return_address) {
    static constinit char yes[] = "1";
    if (*name != 'E' || strcmp(name, "ENABLE_GDBLISTENER") != 0 || runtime::shared.base == nullptr) return nullptr;
    const runtime::KeepErrno keep;
    const runtime::CodeAddress asker = runtime::locate_code(reinterpret_cast<uintptr_t>(return_address) - 1);
    return runtime::file_name_of_module(asker >> runtime::module_shift).starts_with("libjulia") ? yes : nullptr;
}

// By now it names the collector that this process has met.
void update_copy() {
    char* const copy = own_value(channel::collector_variable);
    const char* const collector = visible_value(channel::collector_variable);
    if (copy != nullptr && collector != nullptr && strlen(collector) == strlen(copy))
        memcpy(copy, collector, strlen(collector) + 1);
}

PARSCOPE_PROBE(.begin_process = update_copy);

}  // namespace

// The linker leads the library's own calls here.
extern "C" char* __wrap_getenv(const char* name) {
    char* const value = visible_value(name);
    return value != nullptr || environ == nullptr ? value : hidden_value(name);
}

}  // namespace parscope::exec

PARSCOPE_EXPORT char* getenv(const char* __name) noexcept {
    using namespace parscope;
    char* const value = exec::next_getenv != nullptr ? exec::next_getenv(__name) : exec::visible_value(__name);
    for (const runtime::Probe& probe : runtime::probes())
        if (probe.answer_variable != nullptr)
            if (const char* answer = probe.answer_variable(__name, value, __builtin_return_address(0)))
                return const_cast<char*>(answer);
    if (value != nullptr) return value;
    return exec::is_for_tools(__name) ? exec::hidden_value(__name)
                                      : exec::value_for_julia(__name, __builtin_return_address(0));
}
