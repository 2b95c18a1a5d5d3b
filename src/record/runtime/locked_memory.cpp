// `mlockall` fails if the whole address space is larger than RLIMIT_MEMLOCK, and what it locks counts against that
// limit from then on. parscope's own mappings are kept out of both.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "record/runtime/guards.hpp"
#include "record/runtime/mappings.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/task_file.hpp"

namespace parscope::runtime {
namespace {

// Calls `visit(begin, size)` for each range of the program's own. False if they cannot be listed.
template <class Visit>
bool for_each_of_programs(Visit visit) {
    const auto visit_mapping = [&](uintptr_t begin, uintptr_t end) {
        while (begin < end && end <= INTPTR_MAX) {  // [vsyscall] is the kernel's
            const OwnMapping own = own_mapping_from(begin);
            if (own.begin > begin) visit(begin, std::min(end, own.begin) - begin);
            begin = own.end;
        }
    };
    // A line begins with "BEGIN-END ", in hexadecimal.
    uintptr_t ends[2] = {};
    size_t field = 0;
    return ReadBy::nobody != read_task_file(own_thread_id(), "maps", [&](std::string_view piece) {
               for (const char letter : piece) {
                   if (letter == '\n') {
                       visit_mapping(ends[0], ends[1]);
                       ends[0] = ends[1] = field = 0;
                   } else if (letter == '-' || letter == ' ') {
                       field++;
                   } else if (field < 2) {
                       ends[field] = ends[field] * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
                   }
               }
           });
}

// Like `mlockall`, it passes over pages that cannot be brought in.
bool lock_one_by_one(int flags) {
    rlimit limit{};
    size_t total = 0;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
        !for_each_of_programs([&](uintptr_t /*begin*/, size_t size) { total += size; }) || total > limit.rlim_cur)
        return false;
    if ((flags & MCL_FUTURE) != 0) {
        syscall(SYS_mlockall, flags & ~MCL_CURRENT);
    } else {
        syscall(SYS_munlockall);  // nothing else ends an earlier MCL_FUTURE
    }
    const long call = (flags & MCL_ONFAULT) != 0 ? SYS_mlock2 : SYS_mlock;  // the first came with Linux 4.4
    return for_each_of_programs([&](uintptr_t begin, size_t size) { syscall(call, begin, size, MLOCK_ONFAULT); });
}

bool lock_programs_part(int flags) {
    const KeepErrno keep;
    bool is_done = false;
    on_own_stack([&] { is_done = lock_one_by_one(flags); });
    return is_done;
}

}  // namespace
}  // namespace parscope::runtime

PARSCOPE_EXPORT int mlockall(int __flags) noexcept {
    using namespace parscope::runtime;
    const int earlier_error = errno;
    if (PARSCOPE_NEXT(mlockall)(__flags) != 0 && (errno != ENOMEM || !lock_programs_part(__flags))) return -1;
    unlock_own_mappings();
    errno = earlier_error;
    return 0;
}
