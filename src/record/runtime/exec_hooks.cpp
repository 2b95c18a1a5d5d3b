#include "record/runtime/exec_hooks.hpp"

#include <algorithm>
#include <span>

#include "record/runtime/guards.hpp"

// The linker defines these two.
extern "C" [[gnu::visibility("hidden")]] const parscope::runtime::ExecHooks __start_parscope_exec_hooks[];
extern "C" [[gnu::visibility("hidden")]] const parscope::runtime::ExecHooks __stop_parscope_exec_hooks[];

namespace parscope::runtime {
namespace {

std::span<const ExecHooks> all_hooks() {
    const std::span all(__start_parscope_exec_hooks, __stop_parscope_exec_hooks);
    return all.first(std::min(all.size(), HookedExec::max_hooks));
}

}  // namespace

HookedExec::HookedExec(Exec how) : how_(how) {
    const KeepErrno keep;
    for (size_t i = 0; i < all_hooks().size(); i++)
        if (all_hooks()[i].before_exec != nullptr) from_before_[i] = all_hooks()[i].before_exec(how);
}

HookedExec::~HookedExec() {
    const KeepErrno keep;
    for (size_t i = all_hooks().size(); i-- > 0;)
        if (all_hooks()[i].after_exec != nullptr) all_hooks()[i].after_exec(how_, from_before_[i]);
}

void tell_of_popen(FILE* stream) {
    const KeepErrno keep;
    for (const ExecHooks& hooks : all_hooks())
        if (hooks.after_popen != nullptr) hooks.after_popen(stream);
}

}  // namespace parscope::runtime
