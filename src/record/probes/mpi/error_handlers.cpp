#include "record/probes/mpi/error_handlers.hpp"

#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/caller.hpp"
#include "record/runtime/trampoline.hpp"

namespace parscope::mpi {
namespace {

// (object, code, ...), in every language
void handle_error(runtime::Trampoline& trampoline, runtime::Arguments& arguments) {
    if (runtime::own_work != 0) return;
    const int code = *as_pointer<int>(arguments[1]);
    pass_on(trampoline, arguments, 0);
    runtime::Thread* thread = runtime::current_thread;
    if (thread == nullptr || thread->call_frame == 0) return;
    caller_of(*thread).handled_error = code;
    thread->callback_ticks++;  // which makes the call look
}

}  // namespace

Word watched_handler(Word handler) {
    void* const function = as_pointer<void>(handler);
    if (function == nullptr || runtime::is_trampoline_address(function)) return handler;
    void* const watched = runtime::address_for({.handle = handle_error, .target = function});
    return watched != nullptr ? as_word(watched) : handler;
}

// (function, error handler)
Word behaviour::make_error_handler(runtime::Thread& thread, CallSite& site, Word* arguments) {
    arguments[0] = watched_handler(arguments[0]);
    return plain(thread, site, arguments);
}

}  // namespace parscope::mpi
