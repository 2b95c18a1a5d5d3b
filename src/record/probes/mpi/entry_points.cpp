// The compiled wrappers of MPI_X and PMPI_X. Fortran bindings call the second, so standing in front of both needs no
// Fortran wrappers, and finds handles and MPI_IN_PLACE already in their C form.
#include <algorithm>
#include <bit>
#include <string_view>
#include <type_traits>

#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/quick_test.hpp"

namespace parscope::mpi {
namespace {

constexpr Function functions[] = {
#define PARSCOPE_MPI(name, count, kind, ...)           \
    {.profiling_name = "P" #name,                      \
     .behave = behaviour::kind,                        \
     .role = behaviour::kind##_role,                   \
     .arity = (count),                                 \
     .large = std::string_view(#name).ends_with("_c"), \
     __VA_ARGS__},
#include "record/probes/mpi/functions.def"
#undef PARSCOPE_MPI
};

static_assert(std::ranges::is_sorted(functions, {},
                                     [](const Function& each) { return std::string_view(each.profiling_name); }));

template <Id id>
using Result = std::conditional_t<id == Id::MPI_Wtime || id == Id::MPI_Wtick, double, Word>;

constexpr bool is_frequent(Id id) {
    const schema::Role role = functions[static_cast<size_t>(id)].role;
    return role == schema::Role::point_to_point || role == schema::Role::poll || id == Id::MPI_Wtime;
}

template <EntryPoint entry>
[[gnu::always_inline]] inline Word enter(Word* arguments, const void* return_address) {
    if constexpr (entry == entry_of(Id::MPI_Test, false))
        return dispatch_test<TestOne>(entry, arguments, return_address);
    if constexpr (entry == entry_of(Id::MPI_Testall, false))
        return dispatch_test<TestAll>(entry, arguments, return_address);
    if constexpr (entry == entry_of(Id::MPI_Testany, false))
        return dispatch_test<TestAny>(entry, arguments, return_address);
    if constexpr (entry == entry_of(Id::MPI_Testsome, false))
        return dispatch_test<TestSome>(entry, arguments, return_address);
    if constexpr (is_frequent(id_of(entry))) return dispatch_inline(entry, arguments, return_address);
    return dispatch(entry, arguments, return_address);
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

#define ENTRY_POINT(symbol, id, profiling, count)                                                                   \
    static Result<(id)> symbol(WORDS_##count(Word)) {                                                               \
        Word arguments[(count) > 0 ? (count) : 1] = {WORDS_##count()};                                              \
        return std::bit_cast<Result<(id)>>(enter<entry_of(id, profiling)>(arguments, __builtin_return_address(0))); \
    }

#define PARSCOPE_MPI(name, count, ...)        \
    ENTRY_POINT(name, Id::name, false, count) \
    ENTRY_POINT(P##name, Id::name, true, count)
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
