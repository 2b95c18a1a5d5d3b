#include "record/probes/cuda/cublas.hpp"

#include <algorithm>
#include <bit>

#include "record/channel/hash.hpp"
#include "record/clock/floating_point.hpp"
#include "record/probes/cuda/routines.hpp"

namespace parscope::cuda {

namespace {

using runtime::Arguments;
using runtime::Trampoline;

constexpr size_t max_stack_words = 20;  // cublasGemmStridedBatchedEx has 23 arguments
constexpr uint32_t max_under_way = 1U << 16;
constexpr uint32_t max_sized_series = 3072;

struct CublasFunction {
    char name[40];
    NamedRoutine named;
};

struct Operation {
    std::atomic<uint32_t> number;
    bool is_counted;
    MathMetrics* metrics;
    double flops;
    float m, n, k;
    Ticks time;
};

struct Operations {
    Operation* under_way = nullptr;  // by the low bits of the number
    std::atomic<uint32_t> numbers{0};
    std::atomic<uint32_t> series_made{0};
};
constinit Operations operations;
constinit runtime::FlatMap<CublasFunction*> cublas_functions;  // by the hash of the name

struct Problem {
    Sizes sizes;
    double batch = 1;
    bool is_complex = false;
};

// The values of `cudaDataType`.
bool is_complex_type(uint32_t type) {
    constexpr uint32_t complex_types[] = {4, 5, 6, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27};
    return std::ranges::count(complex_types, type) != 0;
}

Problem problem_in(const NamedRoutine& named, const Arguments& arguments) {
    Problem problem{.is_complex = named.is_complex};
    size_t place = 1;
    for (const char letter : named.routine->arguments) {
        const runtime::Word word = letter == '.' ? 0 : arguments[place];
        const double size = static_cast<double>(
            std::max<int64_t>(named.has_wide_integers ? static_cast<int64_t>(word) : static_cast<int32_t>(word), 0));
        if (letter == 'm') problem.sizes.m = size;
        if (letter == 'n') problem.sizes.n = size;
        if (letter == 'k') problem.sizes.k = size;
        if (letter == 'b') problem.batch = size;
        if (letter == 's') problem.sizes.is_from_left = static_cast<uint32_t>(word) == 0;
        if (letter == 't') problem.is_complex = is_complex_type(word);
        place++;
    }
    return problem;
}

// D is m by n, and A has m times k elements, transposed or not. `ask` is cublasLtMatrixLayoutGetAttribute.
Problem described_problem(void* ask, const Arguments& arguments) {
    enum Attribute { type = 0, rows = 2, columns = 3, batch = 5 };
    const runtime::Word a = arguments[4];
    const runtime::Word d = arguments[11];
    if (ask == nullptr || a == 0 || d == 0) return {};
    const auto attribute = [&](runtime::Word matrix, Attribute which) {
        uint64_t value = 0;
        size_t written = 0;
        const size_t size = which == rows || which == columns ? sizeof(uint64_t) : sizeof(uint32_t);
        reinterpret_cast<int (*)(runtime::Word, int, void*, size_t, size_t*)>(ask)(matrix, which, &value, size,
                                                                                   &written);
        return static_cast<double>(value);
    };
    const double m = attribute(d, rows);
    return {{m, attribute(d, columns), m > 0 ? attribute(a, rows) * attribute(a, columns) / m : 0},
            attribute(d, batch),
            is_complex_type(static_cast<uint32_t>(attribute(a, type)))};
}

// The next power of two, or 0 for no size.
int64_t bound_of(double size) {
    return size < 1 ? 0 : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::min(size, 0x1p62))));
}

MathMetrics* metrics_for(Caller& caller, const CublasFunction& function, const Sizes& sizes) {
    const int64_t bounds[] = {bound_of(sizes.m), bound_of(sizes.n), bound_of(sizes.k)};
    uint64_t key = reinterpret_cast<uintptr_t>(&function) / 64;
    for (const int64_t bound : bounds) key = key << 6 | std::bit_width(static_cast<uint64_t>(bound));
    if (MathMetrics** known = caller.operations.find(key)) [[likely]]
        return *known;
    if (operations.series_made >= max_sized_series && (bounds[0] | bounds[1] | bounds[2]) != 0)
        return metrics_for(caller, function, {});
    MathMetrics** kept = caller.operations.insert(key);
    if (kept == nullptr) return nullptr;
    operations.series_made++;
    const auto series = runtime::add_series<schema::Math>({.labels = {.function = function.name,
                                                                      .task = function.named.routine->task,
                                                                      .operations = "nominal",
                                                                      .device = "gpu"},
                                                           .thread = runtime::current_thread->number});
    series->first = runtime::ticks();
    series->up_to_m = bounds[0], series->up_to_n = bounds[1], series->up_to_k = bounds[2];
    return *kept = series.metrics;
}

uint32_t begin_operation(Caller& caller, const Trampoline& trampoline, const Arguments& arguments) {
    const runtime::KeepErrno keep;
    const auto& function = *static_cast<const CublasFunction*>(trampoline.about);
    const Routine& routine = *function.named.routine;
    const Problem problem = routine.arguments.empty() ? described_problem(trampoline.aid, arguments)
                                                      : problem_in(function.named, arguments);
    const Sizes& sizes = problem.sizes;
    if (routine.arguments.empty() && sizes.m == 0) {
        if (trampoline.aid == nullptr) runtime::count_loss(Loss::cublas_not_counted);
        return 0;
    }
    uint32_t number = 0;
    while (number == 0) number = operations.numbers.fetch_add(1, std::memory_order_relaxed);
    Operation& operation = operations.under_way[number % max_under_way];
    operation.number.store(0, std::memory_order_relaxed);
    operation.metrics = metrics_for(caller, function, sizes);
    if (operation.metrics == nullptr) return 0;
    operation.is_counted = false;
    operation.flops = problem.batch * routine.operations(sizes) * (problem.is_complex ? routine.complex_factor : 1);
    operation.m = sizes.m, operation.n = sizes.n, operation.k = sizes.k;
    operation.time = 0;
    operation.number.store(number, std::memory_order_release);
    return number;
}

// Only the outermost call counts.
void handle_cublas(Trampoline& trampoline, Arguments& arguments) {
    Caller* caller = present_caller();
    if (caller == nullptr || caller->operation != 0) return pass_on(trampoline, arguments, max_stack_words);
    caller->operation = clock::keeping_float_state([&] { return begin_operation(*caller, trampoline, arguments); });
    pass_on(trampoline, arguments, max_stack_words);
    caller->operation = 0;
}

}  // namespace

bool is_cublas(const runtime::LinkedObject& object) {
    return object.find("cublasCreate_v2") || object.find("cublasLtCreate");
}

bool is_counted_routine(std::string_view name) { return find_routine(name).has_value(); }

std::optional<Trampoline> cublas_trampoline(const runtime::Import& import) {
    const std::optional<NamedRoutine> named = find_routine(import.name);
    if (!named || !is_cublas(import.definer)) return std::nullopt;
    CublasFunction** known = cublas_functions.insert(channel::mix_text(0, import.name.data()) | 1);
    if (known != nullptr && *known == nullptr && (*known = runtime::make<CublasFunction>()) != nullptr) {
        std::copy_n(import.name.data(), std::min(import.name.size(), sizeof(*known)->name - 1), (*known)->name);
        (*known)->named = *named;
    }
    if (known == nullptr || *known == nullptr) return std::nullopt;
    return Trampoline{
        .handle = handle_cublas, .about = *known, .aid = import.definer.function("cublasLtMatrixLayoutGetAttribute")};
}

void add_to_operation(uint32_t number, Ticks start, Ticks end) {
    Operation& operation = operations.under_way[number % max_under_way];
    if (operation.number.load(std::memory_order_acquire) != number)
        return runtime::count_loss(Loss::cublas_not_counted);
    MathMetrics& metrics = *operation.metrics;
    metrics.time += end - start;
    operation.time += end - start;
    if (!std::exchange(operation.is_counted, true)) {
        metrics.calls++;
        metrics.flops += operation.flops;
        metrics.m += operation.m, metrics.n += operation.n, metrics.k += operation.k;
    }
    metrics.latest_flops = operation.flops;
    metrics.latest_time = operation.time;
    metrics.latest = end;
}

bool begin_operations() {
    operations.under_way = static_cast<Operation*>(runtime::allocate(max_under_way * sizeof(Operation)));
    return operations.under_way != nullptr;
}

void forget_operations() { new (&operations) Operations(); }

void take_over_operations(runtime::Thread& thread) {
    if (thread.cuda != nullptr && operations.series_made < max_sized_series / 2)
        static_cast<Caller*>(thread.cuda)->operations.clear();
}

}  // namespace parscope::cuda
