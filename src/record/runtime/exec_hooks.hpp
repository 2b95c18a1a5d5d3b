// How a probe hears that the program starts another, which inherits the signal mask, ignored signals and limits.
#pragma once

#include <cstdint>
#include <cstdio>

namespace parscope::runtime {

enum class Exec {
    replaces,  // the `exec` family
    spawns,    // `posix_spawn`, `system` and `popen`: this process and its other threads go on
};

// Both are called on the calling thread, perhaps in a signal handler, or in a child of `vfork`, whose memory is its
// parent's. So what `after_exec` needs is not stored, but returned by `before_exec`. They may change `errno`, and are
// also called in a process that is not measured.
struct alignas(32) ExecHooks {
    uint64_t (*before_exec)(Exec);
    void (*after_exec)(Exec, uint64_t from_before);  // if the call returns
    void (*after_popen)(FILE*);
};

#define PARSCOPE_EXEC_HOOKS(...)                                                                             \
    [[gnu::used, gnu::section("parscope_exec_hooks")]] constinit ::parscope::runtime::ExecHooks exec_hooks { \
        __VA_ARGS__                                                                                          \
    }

// Calls the probes' hooks round its scope. It keeps `errno`.
class HookedExec {
public:
    explicit HookedExec(Exec how);
    HookedExec(const HookedExec&) = delete;
    HookedExec& operator=(const HookedExec&) = delete;
    ~HookedExec();

    static constexpr size_t max_hooks = 4;

private:
    Exec how_;
    uint64_t from_before_[max_hooks] = {};
};

void tell_of_popen(FILE* stream);

}  // namespace parscope::runtime
