// The exported functions. They are declared under other names, since libc's headers define or rename many of theirs.
#include <sys/syscall.h>
#include <unistd.h>

#include "record/probes/io/counting.hpp"
#include "record/runtime/exports.hpp"
#include "record/runtime/next.hpp"

namespace parscope::io {

constinit Definition definitions[static_cast<size_t>(Id::count)] = {};

namespace {

constinit bool has_started = false;

constexpr const char* names[] = {
#define PARSCOPE_IO(name, ...) #name,
#include "record/probes/io/functions.def"
#undef PARSCOPE_IO
};

// Not `ReentrancyGuard`: a sanitizer makes its folder for reports before its own `pthread_setcancelstate` can be
// called.
void find_definition(size_t place) {
    const runtime::KeepErrno keep;
    runtime::own_work++;
    void* found = dlsym(RTLD_NEXT, names[place]);
    if (found == nullptr) dlerror();
    runtime::own_work--;
    definitions[place] = found == nullptr ? runtime::missing_function : reinterpret_cast<Definition>(found);
}

// Before the constructors only this one is looked up: the caller may be an allocator, which a failed `dlsym` would
// call.
[[gnu::noinline]] Word call_unmeasured(const Function& function, const Arguments& arguments) {
    const auto place = static_cast<size_t>(function.id);
    if (definitions[place] == nullptr) find_definition(place);
    const Word result = call(function.id, arguments);
    if (function.what <= Operation::write && static_cast<int64_t>(result) > 0 && !has_started &&
        runtime::own_work == 0 && syscall(SYS_gettid) == getpid())
        (function.what == Operation::read ? traffic_before_start.read : traffic_before_start.written) += result;
    return result;
}

}  // namespace

namespace behaviour {

// It has no frame of its own: after a system call, each return is mispredicted.
[[gnu::always_inline]] inline Word transfer(const Function& function, const Arguments& arguments) {
    return measure_transfer(
        as_int(arguments[0]), function.what, [&] { return static_cast<int64_t>(call(function.id, arguments)); },
        function.offset == Function::none ? -1 : static_cast<int64_t>(arguments[function.offset]),
        function.size != Function::none && arguments[function.size] <= schema::small_transfer_bytes);
}

}  // namespace behaviour

#define PARSCOPE_IO(name, behave, ...)                                                                       \
    PARSCOPE_EXPORT Word parscope_##name(Word a, Word b, Word c, Word d, Word e, Word f) asm(#name);         \
    Word parscope_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                                   \
        static constexpr Function function{.id = Id::name##_id, __VA_ARGS__};                                \
        const Arguments arguments{a, b, c, d, e, f};                                                         \
        return is_measuring ? behaviour::behave(function, arguments) : call_unmeasured(function, arguments); \
    }
#include "record/probes/io/functions.def"
#undef PARSCOPE_IO

// All at once and early: `dlsym` is not for a signal handler, and clears what `dlerror` was about to say.
void prepare_definitions() {
    for (size_t place = 0; place < std::size(names); place++)
        if (definitions[place] == nullptr) find_definition(place);
    has_started = true;
}

// Before glibc 2.34 `shm_open` and the `aio_` functions are in librt, which a library may bring along later.
[[gnu::constructor]] static void withdraw_missing() {
    prepare_definitions();
    const char* missing[std::size(names)];
    size_t count = 0;
    for (size_t place = 0; place < std::size(names); place++)
        if (definitions[place] == runtime::missing_function) missing[count++] = names[place];
    runtime::withdraw_exports({missing, count});
}

}  // namespace parscope::io
