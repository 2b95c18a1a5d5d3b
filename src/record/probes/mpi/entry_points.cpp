// The compiled wrappers of MPI_X and PMPI_X. Fortran bindings call the second, so standing in front of both needs no
// Fortran wrappers, and finds handles and MPI_IN_PLACE already in their C form.
#include <algorithm>
#include <bit>
#include <string_view>
#include <type_traits>

#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/quick_local.hpp"
#include "record/probes/mpi/quick_test.hpp"

namespace parscope::mpi {
namespace {

// Some functions of this role may wait, send, or take as long as the memory that they are given is large.
constexpr bool is_quick_and_local(std::string_view name, schema::Role role) {
    for (const std::string_view part : {"MPIX_", "uffer", "_mem", "Win_attach", "Pready", "Pcontrol", "errhandler"})
        if (name.find(part) != std::string_view::npos) return false;
    return role == schema::Role::local;
}

constexpr Function functions[] = {
#define PARSCOPE_MPI(name, count, kind, ...)                              \
    {.profiling_name = "P" #name,                                         \
     .behave = behaviour::kind,                                           \
     .role = behaviour::kind##_role,                                      \
     .arity = (count),                                                    \
     .large = std::string_view(#name).ends_with("_c"),                    \
     .may_go_untimed = is_quick_and_local(#name, behaviour::kind##_role), \
     __VA_ARGS__},
#include "record/probes/mpi/functions.def"
#undef PARSCOPE_MPI
};

static_assert(std::ranges::is_sorted(functions, {},
                                     [](const Function& each) { return std::string_view(each.profiling_name); }));

template <Id id>
using Result = std::conditional_t<id == Id::MPI_Wtime || id == Id::MPI_Wtick, double, Word>;

// The entry point can then do all that its behaviour would for an untimed call.
constexpr bool needs_only_counting(std::string_view behaviour, Id id) {
    const Function& function = functions[static_cast<size_t>(id)];
    return (behaviour == "plain" || behaviour == "timer") && function.may_go_untimed && function.count == 0 &&
           function.arity <= 4;
}

template <EntryPoint entry>
[[gnu::always_inline]] inline Word dispatch_by_kind(Word* arguments, const void* return_address) {
    if constexpr (entry == entry_of(Id::MPI_Test, false))
        return dispatch_test<TestOne>(entry, arguments, return_address);
    if constexpr (entry == entry_of(Id::MPI_Testall, false))
        return dispatch_test<TestAll>(entry, arguments, return_address);
    if constexpr (entry == entry_of(Id::MPI_Testany, false))
        return dispatch_test<TestAny>(entry, arguments, return_address);
    if constexpr (entry == entry_of(Id::MPI_Testsome, false))
        return dispatch_test<TestSome>(entry, arguments, return_address);
    return dispatch_inline(entry, arguments, return_address);
}

template <EntryPoint entry, bool is_only_counted, class... Words>
[[gnu::always_inline]] inline Result<id_of(entry)> enter(Words... words) {
    if constexpr (is_only_counted) {
        return dispatch_local<Result<id_of(entry)>>(entry, __builtin_return_address(0), words...);
    } else {
        Word arguments[std::max<size_t>(sizeof...(words), 1)] = {words...};
        return dispatch_by_kind<entry>(arguments, __builtin_return_address(0));
    }
}

}  // namespace

const Function& function_of(Id id) { return functions[static_cast<size_t>(id)]; }

#define WORDS_0(type)
#define WORDS_1(type) type a0
#define WORDS_2(type) WORDS_1(type), type a1
#define WORDS_3(type) WORDS_2(type), type a2
#define WORDS_4(type) WORDS_3(type), type a3
#define WORDS_5(type) WORDS_4(type), type a4
#define WORDS_6(type) WORDS_5(type), type a5
#define WORDS_7(type) WORDS_6(type), type a6
#define WORDS_8(type) WORDS_7(type), type a7
#define WORDS_9(type) WORDS_8(type), type a8
#define WORDS_10(type) WORDS_9(type), type a9
#define WORDS_11(type) WORDS_10(type), type a10
#define WORDS_12(type) WORDS_11(type), type a11
#define WORDS_13(type) WORDS_12(type), type a12

#define ENTRY_POINT(symbol, id, profiling, count, kind)                                         \
    static Result<(id)> symbol(WORDS_##count(Word)) {                                           \
        return enter<entry_of(id, profiling), needs_only_counting(#kind, id)>(WORDS_##count()); \
    }

#define PARSCOPE_MPI(name, count, kind, ...)        \
    ENTRY_POINT(name, Id::name, false, count, kind) \
    ENTRY_POINT(P##name, Id::name, true, count, kind)
#include "record/probes/mpi/functions.def"
#undef PARSCOPE_MPI

// A table of pointers would cost every process a relocation for each.
void* entry_point_for(EntryPoint entry) {
    switch (id_of(entry)) {
#define PARSCOPE_MPI(name, ...) \
    case Id::name:              \
        return reinterpret_cast<void*>(is_profiling(entry) ? P##name : name);
#include "record/probes/mpi/functions.def"
        default: return nullptr;
    }
}

}  // namespace parscope::mpi
