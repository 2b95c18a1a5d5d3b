// Calls on descriptors that are open.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "record/probes/io/counting.hpp"

namespace parscope::io {

// It is a read of one file and a write of the other, and each gets half of the time.
Word behaviour::copy(const Function& function, const Arguments& arguments) {
    const int from = as_int(arguments[function.descriptor]);
    const int to = as_int(arguments[function.target]);
    const File* source = file_of(from);
    const File* target = file_of(to);
    int64_t result = 0;
    const auto perform = [&] { result = static_cast<int64_t>(call(function.id, arguments)); };
    const bool is_timed = source != nullptr && target != nullptr && (source->is_timed() || target->is_timed());
    if (!is_timed) perform();
    const auto [start, end] = is_timed ? timed(perform) : std::pair<Ticks, Ticks>();
    if (function.is_counted_by_kernel) {
        count_known(Operation::read, result);
        count_known(Operation::write, result);
    }
    if (source == nullptr || target == nullptr) return result;
    const Ticks middle = !source->is_timed() ? start : !target->is_timed() ? end : start + (end - start) / 2;
    count(*source, {Operation::read, start, source->is_timed() ? middle : start, result, from});
    count(*target, {Operation::write, target->is_timed() ? middle : end, end, result, to});
    return result;
}

Word behaviour::on_descriptor(const Function& function, const Arguments& arguments) {
    Word result = 0;
    measure(
        as_int(arguments[function.descriptor]), function.what,
        [&] {
            result = call(function.id, arguments);
            return (function.what == Operation::seek ? static_cast<int64_t>(result) : as_int(result)) < 0 ? -1 : 0;
        },
        -1, function.what == Operation::seek);
    return result;
}

// Waiting for a lock is blocked time, and the file only counts the call. Inside MPI it is a part of MPI-IO's file time.
Word behaviour::lock(const Function& function, const Arguments& arguments) {
    using runtime::Blocker;
    static constexpr Blocker by_flock{"flock", Blocker::Kind::lock, Blocker::Blocks::often};
    static constexpr Blocker by_lockf{"lockf", Blocker::Kind::lock, Blocker::Blocks::often};
    static constexpr Blocker by_fcntl{"fcntl", Blocker::Kind::lock, Blocker::Blocks::often};
    const int command = as_int(arguments[1]);
    const bool is_flock = function.id == Id::flock_id;
    const bool is_lockf = function.id == Id::lockf_id || function.id == Id::lockf64_id;
    const bool may_wait = is_flock ? (command & (LOCK_NB | LOCK_UN)) == 0 : !is_lockf || command == F_LOCK;
    if (!may_wait || !runtime::enter_blocking_call(is_flock ? by_flock : is_lockf ? by_lockf : by_fcntl))
        return on_descriptor(function, arguments);
    const Word result = call(function.id, arguments);
    runtime::leave_blocking_call();
    if (const File* file = file_of(as_int(arguments[0])); file != nullptr && file->kind != Kind::other) {
        const Ticks now = runtime::ticks();
        count(*file, {function.what, now, now, as_int(result) < 0 ? -1 : 0, as_int(arguments[0])});
    }
    return result;
}

// Of the commands of `fcntl`, only locks take time.
Word behaviour::control(const Function& function, const Arguments& arguments) {
    switch (as_int(arguments[1])) {
        case F_SETLK:
        case F_OFD_SETLK: return on_descriptor(function, arguments);
        case F_SETLKW:
        case F_OFD_SETLKW: return lock(function, arguments);
        case F_DUPFD:
        case F_DUPFD_CLOEXEC: return duplicate(function, arguments);
        default: return call(function.id, arguments);
    }
}

Word behaviour::jump(const Function& function, const Arguments& arguments) {
    runtime::leave_blocking_call();
    if (const ThreadState* state = own_state(); state != nullptr && state->time->since != 0) {
        const Ticks start = std::exchange(state->time->since, {});
        count_own_time(std::max(runtime::ticks(), start) - start);
    }
    return call(function.id, arguments);
}

}  // namespace parscope::io
