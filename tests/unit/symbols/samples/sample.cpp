// Functions of every kind that needs a name. Each `place_` function returns an address inside one of them.
#include <cstdint>

#define APART __attribute__((noinline, noclone))
#define INLINED inline __attribute__((always_inline))

static APART uintptr_t here() { return reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 1; }

namespace solver {

struct Grid {
    APART uintptr_t relax(double /*omega*/) const {
        return here();  // in relax
    }
};

INLINED uintptr_t inner() {
    return here();  // in inner
}

INLINED uintptr_t middle() {
    return inner();  // in middle
}

APART uintptr_t outer() {
    return middle();  // in outer
}

namespace {
INLINED uintptr_t private_step() { return here(); }
}  // namespace

APART uintptr_t with_lambda() {
    const auto step = []() __attribute__((always_inline)) { return private_step(); };
    return step();
}

}  // namespace solver

extern "C" {

uintptr_t place_member() { return solver::Grid().relax(1.5); }
uintptr_t place_inlined() { return solver::outer(); }
uintptr_t place_lambda() { return solver::with_lambda(); }
uintptr_t place_exported() { return here(); }

static APART uintptr_t two_places(bool second) {
    const volatile uintptr_t early = here();
    const volatile uintptr_t late = here();
    return second ? late : early;
}

uintptr_t place_static_start() { return reinterpret_cast<uintptr_t>(&two_places); }
uintptr_t place_static_early() { return two_places(false); }
uintptr_t place_static_late() { return two_places(true); }
}
