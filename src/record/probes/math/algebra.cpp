#include "record/probes/math/algebra.hpp"

#include "record/probes/math/shortcut.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/object_holding.hpp"

namespace parscope::math {
namespace {

constinit std::atomic<uint8_t> conventions[runtime::max_trampolines];

template <class... Words>
Word call(void* function, Words... words) {
    return reinterpret_cast<Word (*)(Words...)>(function)(words...);
}

// Builds with 64-bit integers may have the same names. ILAVER shows how much it writes. For IxAMAX the length is 2 if
// it reads 32 bits, and negative if it reads 64.
bool takes_wide_integers(const AlgebraFunction& function, void* aid) {
    if (function.routine.is_lapack()) {
        int64_t version[3] = {-1, -1, -1};
        call(aid, &version[0], &version[1], &version[2]);
        return version[0] >= 0;
    }
    const int64_t length = INT64_MIN + 2;
    const int64_t step = 1;
    const double values[2] = {0, 1};
    const Word found =
        function.interface == Interface::cblas ? call(aid, length, values, step) : call(aid, &length, values, &step);
    return static_cast<int32_t>(found) == 0;
}

// Intel's compilers and f2c pass the place of a complex result first. Either way, these vectors are empty.
bool takes_result_first(void* function) {
    int64_t first[2] = {INT64_MIN, 0};
    const int64_t zeros[2] = {};
    call(function, first, zeros, zeros, zeros, zeros, zeros);
    return first[0] != INT64_MIN;
}

// Under MKL_VERBOSE those calls would show in the program's output. `MKL_Verbose` does not return a level that the
// variable has set.
class MklSilenced {
public:
    explicit MklSilenced(const void* function) {
        const auto library = runtime::object_holding(function);
        void* const get_level = library ? library->function("mkl_serv_iface_verbose_mode") : nullptr;
        set_level_ = get_level != nullptr ? library->function("MKL_Verbose") : nullptr;
        level_ = set_level_ != nullptr ? *reinterpret_cast<const int*>(call(get_level)) : 0;
        if (level_ > 0) call(set_level_, 0);
    }
    MklSilenced(const MklSilenced&) = delete;
    MklSilenced& operator=(const MklSilenced&) = delete;
    ~MklSilenced() {
        if (level_ > 0) call(set_level_, level_);
    }

private:
    void* set_level_;
    int level_;
};

[[gnu::cold, gnu::noinline]] uint8_t learn(Caller& caller, const Trampoline& trampoline, const Arguments& arguments) {
    const auto& function = *static_cast<const AlgebraFunction*>(trampoline.about);
    const runtime::ReentrancyGuard guard;
    const MklSilenced silenced(trampoline.target);
    caller.in_progress = &arguments;  // so that these calls lead to none that is counted
    caller.return_address = arguments.return_address();
    uint8_t convention = is_learnt;
    if (function.name.text().find("64") != std::string_view::npos ||
        (trampoline.aid != nullptr && takes_wide_integers(function, trampoline.aid)))
        convention |= has_wide_integers;
    if (function.returns_complex && takes_result_first(trampoline.target)) convention |= has_result_first;
    caller.in_progress = nullptr;
    return conventions[number_of(trampoline)] = convention;
}

template <bool by_reference>
[[gnu::always_inline]] inline char letter_in(Word argument) {
    constexpr uint8_t cblas_left = 141;
    const uint8_t letter = by_reference ? *reinterpret_cast<const uint8_t*>(argument) : argument;
    return letter == cblas_left ? 'L' : static_cast<char>(letter & ~0x20);
}

// A query for the size of a workspace, and a call with a negative size, do nothing.
template <bool by_reference>
[[gnu::always_inline]] inline Work work_of(const AlgebraFunction& function, const Arguments& arguments,
                                           uint8_t convention) {
    const size_t shift = (convention & has_result_first) != 0 ? 1 : 0;
    Problem problem;
    Work work{.operations = function.routine.kind == Routine::iterative ? Operations::typical : Operations::nominal};
    const Work nothing = work;
    int64_t signs = 0;
    char range = 'A';
    for (size_t i = 0; i < function.read_count; i++) {
        const Word argument = arguments[function.reads[i].place + shift];
        const auto integer = [&] { return integer_in<by_reference>(argument, (convention & has_wide_integers) != 0); };
        const auto size = [&](double& into) {
            const int64_t value = integer();
            signs |= value;
            into = static_cast<double>(value);
            return value;
        };
        switch (function.reads[i].letter) {
            case 'm': work.m = size(problem.m); break;
            case 'n': work.n = size(problem.n); break;
            case 'k': work.k = size(problem.k); break;
            case 'a': size(problem.above); break;
            case 'b': size(problem.below); break;
            case 's': problem.side = letter_in<by_reference>(argument); break;
            case 'j': problem.job = letter_in<by_reference>(argument); break;
            case 'J': problem.second_job = letter_in<by_reference>(argument); break;
            case 'r':
                range = letter_in<by_reference>(argument);
                problem.chosen = range == 'A' ? -1 : 0;
                break;
            case 'l': problem.chosen += range == 'I' ? 1 - static_cast<double>(integer()) : 0; break;
            case 'u': problem.chosen += range == 'I' ? static_cast<double>(integer()) : 0; break;
            default:
                if (integer() == -1) return nothing;
        }
    }
    if (signs < 0) return nothing;
    work.flops = std::max(function.factor * function.routine.operations(problem), 0.0);
    return work;
}

template <bool is_hidden>
[[gnu::always_inline]] inline void count_algebra(Caller& caller, const Trampoline& trampoline, Arguments& arguments,
                                                 uint8_t convention, const Work& work) {
    const uint64_t key = caller.allowance.is_exceeded() ? key_of_call(trampoline, arguments, convention) : 0;
    SizeClass& size = count_call<is_hidden>(caller, trampoline, arguments, work);
    if (caller.has_called_others && (convention & calls_others) == 0)
        convention = conventions[number_of(trampoline)] |= calls_others;
    if (key != 0) remember_call(caller, trampoline, convention, key, size, work);
}

template <bool by_reference>
[[gnu::noinline]] void count_without_trace(Caller& caller, const Trampoline& trampoline, Arguments& arguments,
                                           uint8_t convention) {
    const auto& function = *static_cast<const AlgebraFunction*>(trampoline.about);
    count_algebra<false>(caller, trampoline, arguments, convention, clock::keeping_float_state([&] {
                             return work_of<by_reference>(function, arguments, convention);
                         }));
}

template <bool by_reference>
void handle_algebra(Trampoline& trampoline, Arguments& arguments) {
    const auto& function = *static_cast<const AlgebraFunction*>(trampoline.about);
    Caller* caller = caller_for(trampoline, arguments);
    if (caller == nullptr) {
        if (trampoline.detail != 0) hasten_inner_calls(trampoline);
        return pass_on(trampoline, arguments, function.stack_words);
    }
    uint8_t convention = conventions[number_of(trampoline)].load(std::memory_order_relaxed);
    if (convention == 0) [[unlikely]]
        convention = learn(*caller, trampoline, arguments);
    if (!clock::KeepFloatState::hides_rounding()) [[unlikely]]
        return count_without_trace<by_reference>(*caller, trampoline, arguments, convention);
    count_algebra<true>(*caller, trampoline, arguments, convention,
                        work_of<by_reference>(function, arguments, convention));
}

}  // namespace

AlgebraFunction::AlgebraFunction(std::string_view symbol_name, const AlgebraSymbol& symbol)
    : Function{.name = {symbol_name}, .task = symbol.routine->task},
      routine(*symbol.routine),
      interface(symbol.interface),
      factor(symbol.is_complex ? routine.complex_factor : 1),
      returns_complex(interface == Interface::fortran && (routine.name == "?dotc" || routine.name == "?dotu")) {
    // With the lengths of strings, ?gbmv and ?trsm have 15 arguments, and ?heevr and ?hegvx 27.
    stack_words = routine.kind == Routine::vector ? 2 : routine.is_lapack() ? 26 : 10;
    uint8_t place = interface == Interface::fortran || routine.kind == Routine::vector ? 0 : 1;  // after the layout
    for (const char letter : routine.arguments) {
        if (letter == 'f' && interface != Interface::fortran) continue;
        if (letter != '.' && letter != 'f' && (letter != 'w' || interface != Interface::lapacke))
            reads[read_count++] = {letter, place};
        place++;
    }
    has_only_sizes =
        !routine.is_lapack() && read_count <= max_sizes && routine.arguments.find('s') == std::string_view::npos;
}

bool is_algebra_library(const runtime::LinkedObject& object, const AlgebraSymbol& symbol) {
    const auto has = [&](std::string_view bare) { return bool{object.find(symbol.sibling(bare).text())}; };
    const auto is_blas = [&] { return has("dgemm") && has("dtrsm") && has("daxpy") && has("idamax"); };
    const auto is_lapack = [&] { return has("dgetrf") && has("dgetrs") && has("dpotrf"); };
    return symbol.routine->is_lapack() ? is_lapack() : is_blas();
}

Trampoline algebra_trampoline(const AlgebraFunction& function, const AlgebraSymbol& symbol,
                              const runtime::LinkedObject& definer) {
    return {.handle = symbol.interface == Interface::fortran ? handle_algebra<true> : handle_algebra<false>,
            .about = &function,
            .aid = definer.function(symbol.sibling(symbol.routine->is_lapack() ? "ilaver" : "idamax").text())};
}

}  // namespace parscope::math
