#include "record/probes/sampler/actions.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <atomic>
#include <cstring>

#include "record/probes/sampler/sampler.hpp"
#include "record/probes/sampler/signal_stack.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/object_holding.hpp"

namespace parscope::sampler {
namespace {

using Action = struct sigaction;

constexpr int last_signal = 64;
constexpr int own_flags = SA_SIGINFO | SA_ONSTACK;
constexpr Mask blockable = ~(bit_of(SIGKILL) | bit_of(SIGSTOP));

// What the kernel would have. There is no lock, since handlers read and set these.
struct Fronted {
    std::atomic<Handler> handler;
    std::atomic<Mask> mask;
    std::atomic<int> flags;
};
constinit Fronted fronted[last_signal + 1] = {};
constinit std::atomic<bool> may_change_masks{true};
constinit std::atomic<bool> was_ignored{false};  // the sampler's signal, if it had no handler

// Go's runtime finds the sampler's stack by a direct system call, and then relies on all handlers' running there.
constinit std::atomic<bool> has_go{false};

// As the system call has it. glibc refuses to touch the sampler's signal.
struct KernelAction {
    Handler handler;
    unsigned long flags;
    void (*restorer)();
    Mask mask;
};

// Returns from a handler. glibc's is one that debuggers and unwinders know. On AArch64 it has none, and the kernel's
// serves.
constinit decltype(KernelAction::restorer) libcs_restorer = nullptr;
constexpr unsigned long with_restorer = 0x04000000;

KernelAction kernels_action(int number) {
    KernelAction action{};
    syscall(SYS_rt_sigaction, number, nullptr, &action, sizeof action.mask);
    return action;
}

void set_kernels_action(int number, const KernelAction& action) {
    syscall(SYS_rt_sigaction, number, &action, nullptr, sizeof action.mask);
}

// Without the flag, the field holds anything.
auto restorer_of(const KernelAction& action) { return (action.flags & with_restorer) != 0 ? action.restorer : nullptr; }

bool is_function(Handler handler) { return reinterpret_cast<uintptr_t>(handler) > 1; }

Mask mask_of(const sigset_t& set) {
    Mask mask = 0;
    memcpy(&mask, &set, sizeof mask);
    return mask;
}

bool needs_front(int number, Handler handler, unsigned long flags) {
    if (handler == parscope_on_signal) return false;
    return is_function(handler) ? (flags & SA_ONSTACK) != 0 : number == SIGIO && handler == nullptr;
}

// The object is looked at only for an action of the form that Go sets.
bool is_gos(Handler handler, Mask mask, unsigned long flags) {
    constexpr Mask standard = blockable & (bit_of(sample_signal) - 1);
    if (has_go || (flags & ~with_restorer) != (own_flags | SA_RESTART) || (mask & standard) != standard) return false;
    const auto has_note_of_go = [](dl_phdr_info* loaded, size_t, void*) {
        for (const Elf64_Phdr& segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
            const std::string_view notes(reinterpret_cast<const char*>(loaded->dlpi_addr + segment.p_vaddr),
                                         segment.p_type == PT_NOTE ? segment.p_memsz : 0);
            if (notes.find(std::string_view("\4\0\0\0Go\0\0", 8)) != std::string_view::npos) return 1;
        }
        return 0;
    };
    const auto object = runtime::object_holding(reinterpret_cast<const void*>(handler));
    return object && (object->find("_cgo_topofstack") || dl_iterate_phdr(has_note_of_go, nullptr) != 0);
}

void remember(int number, Handler handler, Mask mask, unsigned long flags) {
    if (is_gos(handler, mask, flags)) has_go = true;
    fronted[number].mask = mask & blockable;
    fronted[number].flags = static_cast<int>(flags);
    fronted[number].handler = handler;
}

// All signals are blocked until the sampler's stack has been left, or another handler could run there.
Mask mask_in_front(int number) { return may_change_masks ? blockable : fronted[number].mask.load(); }

void set_own_action(int number, unsigned long flags, decltype(libcs_restorer) restorer) {
    flags = (flags & ~with_restorer) | own_flags | (restorer != nullptr ? with_restorer : 0);
    set_kernels_action(number, {parscope_on_signal, flags, restorer, mask_in_front(number)});
}

void front(int number) {
    const KernelAction present = kernels_action(number);
    if (!needs_front(number, present.handler, present.flags)) return;
    remember(number, present.handler, present.mask, present.flags);
    set_own_action(number, present.flags, restorer_of(present) != nullptr ? present.restorer : libcs_restorer);
}

// Only an action that glibc has set shows it. So one that changes nothing is set for a moment.
void find_restorer() {
    const KernelAction before = kernels_action(SIGIO);
    Action same{};
    PARSCOPE_NEXT(sigaction)(SIGIO, nullptr, &same);
    PARSCOPE_NEXT(sigaction)(SIGIO, &same, nullptr);
    libcs_restorer = restorer_of(kernels_action(SIGIO));
    set_kernels_action(SIGIO, before);
}

int change_action(int number, const Action* action, Action* before) {
    if (number < 1 || number > last_signal) return PARSCOPE_NEXT(sigaction)(number, action, before);
    const Handler handler = fronted[number].handler;
    const Mask mask = fronted[number].mask;
    const int flags = fronted[number].flags;
    Action in_front;
    if (action != nullptr && needs_front(number, action->sa_sigaction, action->sa_flags) && number != sample_signal &&
        is_sampled_process()) {
        remember(number, action->sa_sigaction, mask_of(action->sa_mask), action->sa_flags);
        in_front = *action;
        in_front.sa_sigaction = parscope_on_signal;
        in_front.sa_flags |= own_flags;
        const Mask own_mask = mask_in_front(number);
        memcpy(&in_front.sa_mask, &own_mask, sizeof own_mask);
        action = &in_front;
    }
    const int result = PARSCOPE_NEXT(sigaction)(number, action, before);
    if (result != 0 || before == nullptr) return result;
    const bool was_reset = before->sa_handler == SIG_DFL && (before->sa_flags & flags & SA_RESETHAND) != 0 &&
                           mask_of(before->sa_mask) == blockable;
    if (before->sa_sigaction != parscope_on_signal && !was_reset) return 0;
    if (!was_reset) before->sa_sigaction = handler;
    before->sa_flags = (before->sa_flags & ~(own_flags | with_restorer)) | (flags & (own_flags | with_restorer));
    memcpy(&before->sa_mask, &mask, sizeof mask);
    return 0;
}

// glibc makes these calls of `sigaction` unseen. None asks for a signal stack.
sighandler_t change_handler(sighandler_t (*next)(int, sighandler_t), int number, sighandler_t handler) {
    const sighandler_t before = next(number, handler);
    if (before == SIG_ERR) return before;
    Action shown{};
    shown.sa_handler = before;
    if (shown.sa_sigaction == parscope_on_signal) shown.sa_sigaction = fronted[number].handler;
    if (number == SIGIO && handler == SIG_DFL && is_sampled_process()) {
        const runtime::KeepErrno keep;
        front(number);
    }
    return shown.sa_handler;
}

bool has_signalling_descriptor() {
    constexpr int usual_limit = 1024;
    for (int descriptor = 0; descriptor < usual_limit; descriptor++)
        if (const long flags = syscall(SYS_fcntl, descriptor, F_GETFL); flags >= 0 && (flags & O_ASYNC) != 0)
            return true;
    return false;
}

// The signal is blocked, and ends the process when this returns.
void act_by_default(int number) {
    set_kernels_action(number, {});
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
}

// A program may first call one of these in a handler.
[[gnu::constructor]] void find_next_definitions() {
    PARSCOPE_NEXT(sigaction);
    PARSCOPE_NEXT(signal);
    PARSCOPE_NEXT(__sysv_signal);
    PARSCOPE_NEXT(pthread_cancel);
}

}  // namespace

void front_actions() {
    find_restorer();
    for (int number = 1; number <= last_signal; number++)
        if (number < sample_signal || number >= SIGRTMIN) front(number);
}

void take_signal() {
    const KernelAction present = kernels_action(sample_signal);
    if (present.handler == parscope_on_signal) return;
    was_ignored = present.handler != nullptr;
    if (is_function(present.handler)) remember(sample_signal, present.handler, present.mask, present.flags);
    // With glibc's own signals blocked too, so that no thread is cancelled in it.
    set_own_action(sample_signal, SA_RESTART, libcs_restorer);
}

void ignore_signal() { set_kernels_action(sample_signal, {.handler = reinterpret_cast<Handler>(uintptr_t{1})}); }

void allow_changing_masks(bool allows) {
    if (may_change_masks.exchange(allows) == allows) return;
    for (int number = 1; number <= last_signal; number++) {
        KernelAction action = kernels_action(number);
        action.mask = mask_in_front(number);
        if (action.handler == parscope_on_signal) set_kernels_action(number, action);
    }
}

bool is_go_program() { return has_go; }

void pass_on(int number, const siginfo_t* signal, ucontext_t* context, Delivery& delivery, char* frame) {
    if (number < 1 || number > last_signal) return;
    delivery.handler = fronted[number].handler;
    if (!is_kernels_frame(frame, signal, context)) return;
    if (delivery.handler == nullptr) {
        const runtime::KeepErrno keep;
        const bool is_sent = signal->si_code == SI_USER || signal->si_code == SI_QUEUE;
        if (number != SIGIO && (!is_sent || was_ignored)) return;
        if (signal->si_code == SI_KERNEL && !has_signalling_descriptor()) return miss_sample();
        return act_by_default(number);
    }
    const int flags = fronted[number].flags;
    if ((flags & SA_ONSTACK) == 0 || (is_own_stack(context->uc_stack) && !has_go))
        delivery.shift = move_to_interrupted_stack(frame, *context);
    delivery.sets_mask = may_change_masks ? 1 : 0;
    delivery.mask =
        mask_of(context->uc_sigmask) | fronted[number].mask | ((flags & SA_NODEFER) != 0 ? 0 : bit_of(number));
}

}  // namespace parscope::sampler

namespace sampler = parscope::sampler;

PARSCOPE_EXPORT int sigaction(int __sig, const struct sigaction* __act, struct sigaction* __oact) noexcept {
    return sampler::change_action(__sig, __act, __oact);
}

PARSCOPE_EXPORT sighandler_t signal(int __sig, sighandler_t __handler) noexcept {
    return sampler::change_handler(PARSCOPE_NEXT(signal), __sig, __handler);
}

// What `signal` is compiled to in strict ISO C.
PARSCOPE_EXPORT sighandler_t __sysv_signal(int __sig, sighandler_t __handler) noexcept {
    return sampler::change_handler(PARSCOPE_NEXT(__sysv_signal), __sig, __handler);
}

PARSCOPE_EXPORT [[gnu::alias("__sysv_signal")]] sighandler_t sysv_signal(int, sighandler_t) noexcept;
PARSCOPE_EXPORT [[gnu::alias("signal")]] sighandler_t bsd_signal(int, sighandler_t) noexcept;
PARSCOPE_EXPORT [[gnu::alias("signal")]] sighandler_t ssignal(int, sighandler_t) noexcept;

// Under another name, since libc's headers deprecate it.
PARSCOPE_EXPORT sighandler_t parscope_sigset(int number, sighandler_t handler) asm("sigset");
sighandler_t parscope_sigset(int number, sighandler_t handler) {
    return sampler::change_handler(parscope::runtime::find_next<&parscope_sigset>("sigset"), number, handler);
}

// From 2.34 on, glibc sets its handler in the first of these calls.
PARSCOPE_EXPORT int pthread_cancel(pthread_t __th) {
    const int error = PARSCOPE_NEXT(pthread_cancel)(__th);
    sampler::retake_signal();
    return error;
}
