#include "probes/sampler/signal.hpp"

#include <pthread.h>

#include <atomic>
#include <cstring>

#include "probes/sampler/blocked.hpp"
#include "probes/sampler/sampler.hpp"
#include "probes/sampler/trigger.hpp"
#include "runtime/next.hpp"
#include "runtime/spin_lock.hpp"
#include "runtime/undisturbed.hpp"

namespace parscope::sampler {
namespace {

using Action = struct sigaction;

// The program's action. The lock is held for a copy, and only with all signals blocked, so a handler may wait for it.
struct Wanted {
    runtime::SpinLock lock;
    Action action{};
    std::atomic<bool> is_handler{false};
    bool is_taken = false;
};
constinit Wanted wanted;

// The program has blocked the signal on this thread, and it is not blocked.
constinit thread_local bool seems_blocked = false;

bool is_handler(const Action& action) { return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN; }

Mask mask_of(const sigset_t& set) {
    Mask mask = 0;
    memcpy(&mask, &set, sizeof mask);
    return mask;
}

void on_signal(int number, siginfo_t* signal, void* context);

void install_for(const Action& action) {
    wanted.action = action;
    wanted.is_handler = is_handler(action);
    Action own{};
    own.sa_sigaction = on_signal;
    own.sa_flags = SA_SIGINFO | SA_ONSTACK | (wanted.is_handler ? action.sa_flags & SA_RESTART : SA_RESTART);
    memset(&own.sa_mask, 0xff, sizeof own.sa_mask);  // with libc's own signals, so that no thread is cancelled in it
    PARSCOPE_NEXT(sigaction)(sample_signal, &own, nullptr);
}

// Blocks the signal after all, and sends it again, to wait for the program or to go to another thread.
void hold(const siginfo_t& signal, ucontext_t& context) {
    set_obstacle(Obstacle::signal_is_blocked, true);
    seems_blocked = false;
    sigaddset(&context.uc_sigmask, sample_signal);
    if (signal.si_code == SI_TKILL) {
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), sample_signal, &signal);
    } else if (syscall(SYS_rt_sigqueueinfo, syscall(SYS_gettid), sample_signal, &signal) != 0) {
        kill(getpid(), sample_signal);
    }
}

Action action_to_run() {
    const runtime::Locked locked(wanted.lock);
    const Action action = wanted.action;
    if (is_handler(action) && (action.sa_flags & SA_RESETHAND) != 0) {
        Action reset = action;
        reset.sa_handler = SIG_DFL;
        install_for(reset);
    }
    return action;
}

void on_signal(int number, siginfo_t* signal, void* context) {
    auto& interrupted = *static_cast<ucontext_t*>(context);
    if (is_from_trigger(*signal)) return take_sample(*signal, interrupted);
    Action action;
    {
        const runtime::KeepErrno keep;
        if (seems_blocked && is_sampled_process()) return hold(*signal, interrupted);
        action = action_to_run();
        if (!is_handler(action)) return;
        const Mask itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : sample_bit;
        change_mask(SIG_SETMASK, mask_of(interrupted.uc_sigmask) | mask_of(action.sa_mask) | itself);
    }
    if ((action.sa_flags & SA_SIGINFO) != 0) {
        action.sa_sigaction(number, signal, context);
    } else {
        action.sa_handler(number);
    }
}

// For a program that is about to use the signal itself. Its mask must then be the true one, which `siglongjmp` and a
// return from a handler restore unseen.
void block_after_all() {
    set_obstacle(Obstacle::signal_is_blocked, true);
    change_mask(SIG_BLOCK, sample_bit);
    seems_blocked = false;
}

int change_action(const Action* action, Action* before) {
    Action was;
    if (!is_sampled_process()) {
        if (PARSCOPE_NEXT(sigaction)(sample_signal, action, &was) != 0) return -1;
        if (was.sa_sigaction == on_signal) was = wanted.action;
    } else {
        const Action asked = action != nullptr ? *action : Action{};
        if (seems_blocked && is_handler(asked)) block_after_all();
        const SignalsBlocked blocked;
        const runtime::Locked locked(wanted.lock);
        was = wanted.action;
        if (action != nullptr) install_for(asked);
    }
    if (before != nullptr) *before = was;
    return 0;
}

sighandler_t change_handler(sighandler_t (*next)(int, sighandler_t), int number, sighandler_t handler, int flags) {
    if (number != sample_signal || !wanted.is_taken || handler == SIG_ERR) return next(number, handler);
    Action action{};
    action.sa_handler = handler;
    action.sa_flags = flags;
    if ((flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, number);
    return change_action(&action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

int change_seeming_mask(int (*next)(int, const sigset_t*, sigset_t*), int how, const sigset_t* set, sigset_t* before) {
    if (!wanted.is_taken) return next(how, set, before);
    const bool seemed_blocked = seems_blocked;
    const bool is_named = set != nullptr && sigismember(set, sample_signal) == 1;
    const bool blocks = is_named && (how == SIG_BLOCK || how == SIG_SETMASK);
    const bool unblocks = set != nullptr && how == (is_named ? SIG_UNBLOCK : SIG_SETMASK);
    const bool is_ours = (blocks || (unblocks && seemed_blocked)) && is_sampled_process();
    // A signal that is being held stays so.
    const bool pretends = blocks && is_ours && !wanted.is_handler && !has_obstacle(Obstacle::signal_is_blocked);
    sigset_t changed;
    if (pretends) {
        changed = *set;
        sigdelset(&changed, sample_signal);
    } else if (blocks) {
        set_obstacle(Obstacle::signal_is_blocked, true);
    }
    if (is_ours) seems_blocked = pretends;
    const int result = next(how, pretends ? &changed : set, before);
    if (unblocks) set_obstacle(Obstacle::signal_is_blocked, false);
    if (result == 0 && before != nullptr && seemed_blocked) sigaddset(before, sample_signal);
    return result;
}

// A program may first call one of these in a handler.
[[gnu::constructor]] void find_next_definitions() {
    PARSCOPE_NEXT(sigaction);
    PARSCOPE_NEXT(signal);
    PARSCOPE_NEXT(__sysv_signal);
    PARSCOPE_NEXT(sigprocmask);
    PARSCOPE_NEXT(pthread_sigmask);
}

}  // namespace

void take_signal() {
    wanted.lock.unlock();  // in a forked child, another thread may have held it
    Action present{};
    PARSCOPE_NEXT(sigaction)(sample_signal, nullptr, &present);
    if (present.sa_sigaction != on_signal) install_for(present);
    wanted.is_taken = true;
}

bool unblock_signal() {
    if ((change_mask(SIG_BLOCK, 0) & sample_bit) == 0) return true;
    sigset_t pending;
    if (wanted.is_handler || (sigpending(&pending) == 0 && sigismember(&pending, sample_signal) == 1)) return false;
    seems_blocked = true;
    change_mask(SIG_UNBLOCK, sample_bit);
    return true;
}

void pass_on_mask() {
    if (seems_blocked) change_mask(SIG_BLOCK, sample_bit);
}

void take_back_mask() {
    if (seems_blocked) change_mask(SIG_UNBLOCK, sample_bit);
}

}  // namespace parscope::sampler

namespace sampler = parscope::sampler;

PARSCOPE_EXPORT int sigaction(int __sig, const struct sigaction* __act, struct sigaction* __oact) noexcept {
    if (__sig == sampler::sample_signal && sampler::wanted.is_taken) return sampler::change_action(__act, __oact);
    return PARSCOPE_NEXT(sigaction)(__sig, __act, __oact);
}

PARSCOPE_EXPORT sighandler_t signal(int __sig, sighandler_t __handler) noexcept {
    return sampler::change_handler(PARSCOPE_NEXT(signal), __sig, __handler, SA_RESTART);
}

// What `signal` is compiled to in strict ISO C.
PARSCOPE_EXPORT sighandler_t __sysv_signal(int __sig, sighandler_t __handler) noexcept {
    return sampler::change_handler(PARSCOPE_NEXT(__sysv_signal), __sig, __handler, SA_RESETHAND | SA_NODEFER);
}

PARSCOPE_EXPORT sighandler_t sysv_signal(int __sig, sighandler_t __handler) noexcept {
    return __sysv_signal(__sig, __handler);
}

PARSCOPE_EXPORT int sigprocmask(int __how, const sigset_t* __set, sigset_t* __oset) noexcept {
    return sampler::change_seeming_mask(PARSCOPE_NEXT(sigprocmask), __how, __set, __oset);
}

PARSCOPE_EXPORT int pthread_sigmask(int __how, const sigset_t* __newmask, sigset_t* __oldmask) noexcept {
    return sampler::change_seeming_mask(PARSCOPE_NEXT(pthread_sigmask), __how, __newmask, __oldmask);
}
