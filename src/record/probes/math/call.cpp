#include "record/probes/math/call.hpp"

#include "record/runtime/guards.hpp"

namespace parscope::math {

constinit std::atomic<uint32_t> large_calls{0};

namespace {

// Past the first, a thread's further sizes of a function are merged.
constexpr uint32_t max_with_sizes = 3072;
constexpr uint32_t max_series = 8192;
constinit std::atomic<uint32_t> series_made{0};

constexpr std::string_view task_names[] = {"matrix multiply", "triangular solve", "factorisation", "FFT", "other"};
constexpr std::string_view operations_names[] = {"nominal", "typical", "unknown"};

// A library such as FlexiBLAS finds another's functions by `dlsym`, and so calls them as a program does.
constinit std::span<const char> libraries[16];
constinit size_t libraries_noted = 0;

bool is_from_library(uintptr_t return_address) {
    return runtime::returns_to_trampoline(return_address) || std::ranges::any_of(libraries, [&](const auto& range) {
               return return_address - reinterpret_cast<uintptr_t>(range.data()) < range.size();
           });
}

// An error handler, such as XERBLA, can leave a call by `throw` or `longjmp`.
bool is_still_in_call(runtime::Thread& thread, const Caller& caller) {
    constexpr size_t max_frames = 64;
    runtime::CodeAddress frames[max_frames];
    const runtime::Unwound stack = runtime::unwind_here(thread.stack, frames, max_frames, nullptr);
    const auto is_own = [&](runtime::CodeAddress frame) { return (frame ^ frames[0]) >> runtime::module_shift == 0; };
    const runtime::CodeAddress site = runtime::locate_code(caller.return_address - 1);
    const runtime::CodeAddress* const end = frames + stack.frames;
    for (const auto* frame = std::find_if_not(std::cbegin(frames), end, is_own); frame + 1 < end; frame++)
        if (is_own(*frame) && frame[1] == site) return true;
    return !stack.whole;
}

int64_t upper_bound_of(uint64_t size) {
    return size == 0 ? 0 : int64_t{1} << std::min<uint64_t>(size_class(size) - 1, 62);
}

}  // namespace

void abandon_call(Caller& caller) {
    if (caller.in_progress == nullptr) return;
    if (caller.is_large) large_calls--;
    caller.is_large = false;
    caller.in_progress = nullptr;
    caller.series->since = 0;
}

// A call from within a library counts where the routine around it is not one that is counted.
Caller* caller_slowly(const Trampoline& trampoline, const Arguments& arguments) {
    if (runtime::own_work != 0) return nullptr;
    const runtime::KeepErrno keep;
    runtime::Thread* thread = runtime::begin_thread();
    if (thread == nullptr) return nullptr;
    if (thread->math == nullptr) thread->math = runtime::make<Caller>();
    auto* caller = static_cast<Caller*>(thread->math);
    if (caller == nullptr) return nullptr;
    if (caller->in_progress != nullptr) {
        if (&arguments < caller->in_progress &&
            (is_from_library(arguments.return_address()) || is_still_in_call(*thread, *caller)))
            return nullptr;
        abandon_call(*caller);
        runtime::count_loss(schema::Loss::math_not_counted);
    }
    return trampoline.detail != 0 && static_cast<int32_t>(large_calls.load(std::memory_order_relaxed)) > 0 ? nullptr
                                                                                                           : caller;
}

SizeClass& add_size(Caller& caller, const Function& function, const Work& work) {
    const runtime::ReentrancyGuard guard;
    const Work sized = series_made < max_with_sizes ? work : Work{.operations = work.operations};
    runtime::Series<schema::Math> series;
    if (SizeClass* const* merged = caller.by_size.find(key_of(function, sized))) {
        series = (*merged)->series;
    } else if (series_made < max_series) {
        series_made++;
        series = runtime::add_series<schema::Math>(
            {.labels = {.function = function.name.text(),
                        .task = task_names[static_cast<int>(function.task)],
                        .operations = operations_names[static_cast<int>(work.operations)]},
             .thread = runtime::current_thread->number});
        series->first = runtime::ticks();
        series->up_to_m = upper_bound_of(sized.m);
        series->up_to_n = upper_bound_of(sized.n);
        series->up_to_k = upper_bound_of(sized.k);
    }
    if (series.id != 0) {
        // Those that are merged have one series, and each its own stride.
        for (const Work& each : {sized, work}) {
            SizeClass* const size =
                caller.by_size.find(key_of(function, each)) == nullptr ? runtime::make<SizeClass>() : nullptr;
            if (SizeClass** kept = size != nullptr ? caller.by_size.insert(key_of(function, each)) : nullptr)
                (*kept = size)->series = series;
        }
    }
    if (SizeClass* const* added = caller.by_size.find(key_of(function, work))) return **added;
    runtime::count_loss(schema::Loss::math_not_counted);
    return caller.not_counted = {};
}

void note_library(std::span<const char> range) {
    if (!is_from_library(reinterpret_cast<uintptr_t>(range.data())))
        libraries[libraries_noted++ % std::size(libraries)] = range;
}

void forget_series() {
    series_made = 0;
    large_calls = 0;
}

// Once series are scarce, a thread adds to those of the one before it.
void take_over(runtime::Thread& thread) {
    auto* caller = static_cast<Caller*>(thread.math);
    if (caller == nullptr || series_made >= max_with_sizes / 2) return;
    caller->by_size.clear();
    for (KnownCall& known : caller->known_calls) known.key = 0;
}

}  // namespace parscope::math
