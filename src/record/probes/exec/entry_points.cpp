// The `exec` family and `posix_spawn`. libc's own call each other by routes that cannot be seen, so all are here.
#include <alloca.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>

#include "record/probes/exec/start.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/system_calls.hpp"

PARSCOPE_EXPORT int execveat(int __fd, const char* __path, char* const* __argv, char* const* __envp,
                             int __flags) noexcept;

namespace parscope::exec {
namespace {

using runtime::Exec;

int replace_by(const Program& program, Words environment) {
    const auto next = program.is_searched ? PARSCOPE_NEXT(execvpe) : PARSCOPE_NEXT(execve);
    return Start(Exec::replaces, program, environment).run([&](Words chosen) {
        return next(program.path, program.arguments, chosen);
    });
}

// Another preloaded library gets the call that the program made, where that is possible.
int replace_by(const Program& program) {
    const auto next = program.is_searched ? PARSCOPE_NEXT(execvp) : PARSCOPE_NEXT(execv);
    const auto next_with = program.is_searched ? PARSCOPE_NEXT(execvpe) : PARSCOPE_NEXT(execve);
    return Start(Exec::replaces, program, environ).run([&](Words chosen) {
        return chosen == environ ? next(program.path, program.arguments)
                                 : next_with(program.path, program.arguments, chosen);
    });
}

enum class Listed { plain, searched, with_environment };

int replace_by_list(Listed form, const char* path, const char* first, va_list rest) {
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    while (va_arg(counted, char*) != nullptr) count++;
    va_end(counted);
    auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
    arguments[0] = const_cast<char*>(first);
    for (size_t i = 1; i <= count; i++) arguments[i] = va_arg(rest, char*);
    const Program program{path, arguments, form == Listed::searched};
    return form == Listed::with_environment ? replace_by(program, va_arg(rest, Words)) : replace_by(program);
}

int spawn(pid_t* child, const Program& program, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, Words environment) {
    const auto next = program.is_searched ? PARSCOPE_NEXT(posix_spawnp) : PARSCOPE_NEXT(posix_spawn);
    return Start(Exec::spawns, program, environment).run([&](Words chosen) {
        return next(child, program.path, actions, attributes, program.arguments, chosen);
    });
}

// A program may first call one of these in a handler, or in a forked child.
[[gnu::constructor]] void find_next_definitions() {
    PARSCOPE_NEXT(execv);
    PARSCOPE_NEXT(execve);
    PARSCOPE_NEXT(execvp);
    PARSCOPE_NEXT(execvpe);
    PARSCOPE_NEXT(fexecve);
    PARSCOPE_NEXT(posix_spawn);
    PARSCOPE_NEXT(posix_spawnp);
}

}  // namespace
}  // namespace parscope::exec

using namespace parscope::exec;

PARSCOPE_EXPORT int execve(const char* __path, char* const* __argv, char* const* __envp) noexcept {
    return replace_by({__path, __argv}, __envp);
}

PARSCOPE_EXPORT int execvpe(const char* __file, char* const* __argv, char* const* __envp) noexcept {
    return replace_by({__file, __argv, true}, __envp);
}

PARSCOPE_EXPORT int execv(const char* __path, char* const* __argv) noexcept { return replace_by({__path, __argv}); }

PARSCOPE_EXPORT int execvp(const char* __file, char* const* __argv) noexcept {
    return replace_by({__file, __argv, true});
}

#define PARSCOPE_LISTED(name, path, form)                                          \
    PARSCOPE_EXPORT int name(const char*(path), const char* __arg, ...) noexcept { \
        va_list rest;                                                              \
        va_start(rest, __arg);                                                     \
        const int result = replace_by_list(Listed::form, path, __arg, rest);       \
        va_end(rest);                                                              \
        return result;                                                             \
    }
PARSCOPE_LISTED(execl, __path, plain)
PARSCOPE_LISTED(execlp, __file, searched)
PARSCOPE_LISTED(execle, __path, with_environment)
#undef PARSCOPE_LISTED

PARSCOPE_EXPORT int fexecve(int __fd, char* const* __argv, char* const* __envp) noexcept {
    const Program program{.path = "", .arguments = __argv, .folder = __fd};
    return Start(Exec::replaces, program, __envp).run([&](Words chosen) {
        return PARSCOPE_NEXT(fexecve)(__fd, __argv, chosen);
    });
}

// libc has it only from 2.34, and adds nothing to the system call.
int execveat(int __fd, const char* __path, char* const* __argv, char* const* __envp, int __flags) noexcept {
    const Program program{.path = __path, .arguments = __argv, .folder = __fd};
    return Start(Exec::replaces, program, __envp).run([&](Words chosen) {
        return static_cast<int>(
            parscope::runtime::direct_system_call(SYS_execveat, __fd, __path, __argv, chosen, __flags));
    });
}

PARSCOPE_EXPORT int posix_spawn(pid_t* __pid, const char* __path, const posix_spawn_file_actions_t* __file_actions,
                                const posix_spawnattr_t* __attrp, char* const* __argv, char* const* __envp) {
    return spawn(__pid, {__path, __argv}, __file_actions, __attrp, __envp);
}

PARSCOPE_EXPORT int posix_spawnp(pid_t* __pid, const char* __file, const posix_spawn_file_actions_t* __file_actions,
                                 const posix_spawnattr_t* __attrp, char* const* __argv, char* const* __envp) {
    return spawn(__pid, {__file, __argv, true}, __file_actions, __attrp, __envp);
}
