#include "record/probes/math/fft.hpp"

#include "record/runtime/lazy_array.hpp"

namespace parscope::math {
namespace {

// The plans that exist. Threads may execute one at once, but not while it is made or destroyed.
struct Plan {
    std::atomic<Word> address;
    double flops;
    uint64_t points;
    uint64_t transforms;
};
constexpr Word destroyed = 1;
constexpr size_t max_plans = 16384;
constexpr size_t max_search = 64;
constinit runtime::LazyArray<Plan, 0, max_plans + max_search> plans;

// Null until a plan has been added.
Plan* first_place(Word address) { return plans.find((address * 0x9e3779b97f4a7c15 >> 40) % max_plans); }

[[gnu::always_inline]] inline Plan* find_plan(Word address) {
    Plan* const first = first_place(address);
    if (first == nullptr) return nullptr;
    for (Plan* plan = first; plan < first + max_search; plan++) {
        const Word there = plan->address.load(std::memory_order_relaxed);
        if (there == 0) break;
        if (there == address) return plan;
    }
    return nullptr;
}

Plan* add_plan(Word address) {
    if (Plan* known = find_plan(address)) return known;
    if (plans.make(0) == nullptr) return nullptr;
    Plan* const first = first_place(address);
    for (Plan* plan = first; plan < first + max_search; plan++)
        if (Word there = plan->address; there <= destroyed && plan->address.compare_exchange_strong(there, address))
            return plan;
    return nullptr;
}

// The preloaded library has no libm. Squaring a number between 1 and 2 moves the next bit of its logarithm up.
double logarithm(uint64_t number) {
    const int whole = std::bit_width(number) - 1;
    double rest = static_cast<double>(number) / static_cast<double>(uint64_t{1} << whole);
    double result = whole;
    for (int bit = 1; bit <= 48; bit++) {
        rest *= rest;
        if (rest < 2) continue;
        rest /= 2;
        result += 1 / static_cast<double>(uint64_t{1} << bit);
    }
    return result;
}

template <class Integer>
uint64_t product(Word lengths, int count, size_t step) {
    uint64_t result = 1;
    for (int i = 0; i < count; i++) result *= std::max<Integer>(reinterpret_cast<const Integer*>(lengths)[i * step], 0);
    return result;
}

// Only for a call that has given a plan, so that its arguments were valid.
void describe(Plan& plan, const FftSymbol& symbol, const Arguments& given) {
    const auto argument = [&](size_t place) { return given[place + (symbol.is_fortran ? 1 : 0)]; };
    const auto integer = [&](size_t place) {
        return symbol.is_fortran ? *reinterpret_cast<const int*>(argument(place)) : static_cast<int>(argument(place));
    };
    constexpr size_t in_dimension = 3;  // a length and two strides
    plan.points = plan.transforms = 1;
    if (symbol.form == FftSymbol::fixed_rank) {
        for (size_t i = 0; i < symbol.rank; i++) plan.points *= integer(i);
    } else if (symbol.form == FftSymbol::guru_64) {
        plan.points = product<ptrdiff_t>(argument(1), integer(0), in_dimension);
        plan.transforms = product<ptrdiff_t>(argument(3), integer(2), in_dimension);
    } else if (symbol.form == FftSymbol::guru && !symbol.is_fortran) {
        plan.points = product<int>(argument(1), integer(0), in_dimension);
        plan.transforms = product<int>(argument(3), integer(2), in_dimension);
    } else {
        plan.points = product<int>(argument(1), integer(0), 1);
        if (symbol.form == FftSymbol::many) plan.transforms = integer(2);
        if (symbol.form == FftSymbol::guru) plan.transforms = product<int>(argument(5), integer(4), 1);
    }
    const double values = static_cast<double>(plan.points) * static_cast<double>(plan.transforms);
    plan.flops = plan.points == 0 ? 0 : (symbol.is_real ? 2.5 : 5) * values * logarithm(plan.points);
}

const FftFunction& function_of(const Trampoline& trampoline) {
    return *static_cast<const FftFunction*>(trampoline.about);
}

Word plan_in(const FftSymbol& symbol, const Arguments& arguments) {
    return symbol.is_fortran ? *reinterpret_cast<const Word*>(arguments[0]) : arguments[0];
}

void handle_plan(Trampoline& trampoline, Arguments& arguments) {
    const FftFunction& function = function_of(trampoline);
    const Arguments given = arguments;
    if (Caller* caller = caller_for(trampoline, arguments)) {
        count_call(*caller, trampoline, arguments, {}, false);
    } else {
        pass_on(trampoline, arguments, function.stack_words);
    }
    const Word address = function.symbol.is_fortran ? plan_in(function.symbol, given) : arguments.result();
    if (Plan* plan = address == 0 ? nullptr : add_plan(address))
        clock::keeping_float_state([&] { describe(*plan, function.symbol, given); });
}

void handle_execute(Trampoline& trampoline, Arguments& arguments) {
    const FftFunction& function = function_of(trampoline);
    Caller* caller = caller_for(trampoline, arguments);
    if (caller == nullptr) return pass_on(trampoline, arguments, function.stack_words);
    const Plan* plan = find_plan(plan_in(function.symbol, arguments));
    const Work work = plan != nullptr ? Work{.flops = plan->flops, .n = plan->points, .k = plan->transforms}
                                      : Work{.operations = Operations::unknown};
    if (clock::KeepFloatState::hides_rounding()) [[likely]] {
        count_call<true>(*caller, trampoline, arguments, work, plan != nullptr);
    } else {
        count_call(*caller, trampoline, arguments, work, plan != nullptr);
    }
}

void handle_destroy(Trampoline& trampoline, Arguments& arguments) {
    const Word address = plan_in(function_of(trampoline).symbol, arguments);
    if (Plan* plan = address <= destroyed ? nullptr : find_plan(address)) plan->address = destroyed;
    pass_on(trampoline, arguments, 0);
}

}  // namespace

FftFunction::FftFunction(std::string_view symbol_name, const FftSymbol& meaning)
    : Function{.name = {symbol_name}, .task = meaning.action == FftSymbol::execute ? Task::fft : Task::other},
      symbol(meaning) {
    stack_words = symbol.action == FftSymbol::plan ? 10 : 0;
    symbol.prefix = symbol.ending = {};
}

bool is_fft_library(const runtime::LinkedObject& object, const FftSymbol& symbol) {
    return std::ranges::all_of(std::initializer_list<std::string_view>{"execute", "plan_dft", "plan_many_dft"},
                               [&](std::string_view bare) { return bool{object.find(symbol.sibling(bare).text())}; });
}

Trampoline fft_trampoline(const FftFunction& function) {
    constexpr decltype(Trampoline::handle) handlers[] = {handle_plan, handle_execute, handle_destroy};
    return {.handle = handlers[function.symbol.action], .about = &function};
}

}  // namespace parscope::math
