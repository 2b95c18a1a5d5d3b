// Offers the recorder to the CUDA module, and has the module release CUPTI to a program that uses it itself.
#include "record/runtime/probe.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "record/channel/settings.hpp"
#include "record/probes/cuda/cublas.hpp"
#include "record/probes/cuda/devices.hpp"
#include "record/probes/cuda/static_cupti.hpp"
#include "record/probes/cuda/work.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/off_cpu.hpp"
#include "record/runtime/process.hpp"

namespace parscope::cuda {
namespace {

constinit std::atomic<const Module*> attached{nullptr};
constinit std::atomic<bool> program_has_cupti{false};

void note_state(std::optional<Loss> obstacle, const char* detail) {
    runtime::add_series<schema::GpuState>({.labels = {.state = schema::gpu_state_for(obstacle), .detail = detail}})
        ->since = runtime::ticks();
}

// Nsight Systems, Nsight Compute and Compute Sanitizer set these. They may attach after CUDA has started.
bool is_under_nvidias_tool() {
    constexpr const char* signs[] = {"NSYS_PROFILING_SESSION_ID", "NV_NSIGHT_INJECTION_PORT_BASE",
                                     "NV_NSIGHT_INJECTION_TRANSPORT_TYPE", "NV_SANITIZER_INJECTION_PORT_BASE"};
    return std::ranges::any_of(signs, [](const char* sign) { return getenv(sign) != nullptr; });
}

std::optional<Loss> obstacle_to_measuring() {
    if (const char* wish = getenv(channel::gpu_variable);
        (wish != nullptr && strcmp(wish, "off") == 0) || runtime::is_left_off(schema::Probe::cuda))
        return Loss::gpu_off;
    if (is_under_nvidias_tool()) return Loss::gpu_other_profiler;
    if (program_has_cupti) return Loss::gpu_own_profiler;
    if (has_static_cupti()) return Loss::gpu_static_cupti;
    return begin_operations() && begin_calls() ? std::nullopt : std::optional(Loss::gpu_refused);
}

bool begin(const Module& module) {
    const runtime::ReentrancyGuard guard;
    if (!runtime::begin_process()) return false;
    std::optional<Loss> obstacle = obstacle_to_measuring();
    if (!obstacle) {
        attached = &module;
        // Another thread's claim either is seen here, or finds the module.
        if (!program_has_cupti && !has_static_cupti()) return true;
        obstacle = program_has_cupti ? Loss::gpu_own_profiler : Loss::gpu_static_cupti;
    }
    note_state(obstacle, obstacle == Loss::gpu_refused ? "no memory" : "");
    return false;
}

template <auto function, class... Parameters>
void if_attached(Parameters... parameters) {
    const runtime::KeepErrno keep;
    if (attached != nullptr && runtime::shared.base != nullptr) function(parameters...);
}

Moment moment(Nanoseconds (*other_clock)()) {
    const clock::Anchor anchor = clock::anchor(runtime::shared.clock, other_clock);
    return {anchor.ticks, anchor.time, runtime::rough_tick_ns()};
}

constexpr Recorder recorder{
    .begin = begin,
    .note_state = if_attached<note_state>,
    .as_own_work =
        [](void (*work)(void*), void* argument) {
            const runtime::ReentrancyGuard guard;
            const Ticks start = runtime::ticks();
            work(argument);
            runtime::skip_own_work(start);
        },
    .describe = if_attached<describe_device, const Device&>,
    .open = if_attached<use_of>,
    .enter = enter_call,
    .join = join_call,
    .leave = leave_call,
    .allocate = note_allocation,
    .release = note_release,
    .release_all = note_end_of,
    .moment = moment,
    .add = if_attached<add_work, const Work*, size_t, const Moment&>,
    .count_dropped = [](uint64_t records) { runtime::count_loss(Loss::gpu_records_dropped, records); }};

// CUPTI has one client at a time, whose settings are global. Kineto sets the clock before it subscribes, and NVIDIA's
// samples enable records first. So any call is a claim, but for those that only look something up.
bool is_claim(std::string_view name) {
    constexpr std::string_view look_ups[] = {"cuptiGetVersion", "cuptiGetResultString", "cuptiGetErrorMessage",
                                             "cuptiGetCallbackName"};
    return name.starts_with("cupti") && std::ranges::find(look_ups, name) == std::end(look_ups);
}

// The module calls CUPTI only in its own work.
void handle_claim(runtime::Trampoline& trampoline, runtime::Arguments& arguments) {
    constexpr size_t cuptis_stack_words = 4;  // cuptiMetricGetValue2 has 9 arguments
    if (runtime::own_work == 0) {
        program_has_cupti = true;
        if (const Module* module = attached) module->release_cupti(false);
    }
    pass_on(trampoline, arguments, cuptis_stack_words);
}

// This is asked of each new object before its constructors run, in which a static CUPTI may subscribe.
bool is_patched(const runtime::LinkedObject& object) {
    if (const Module* module = attached; module != nullptr && !program_has_cupti && has_static_cupti())
        module->release_cupti(true);
    return (is_cublas(object) || object.find("cuptiSubscribe")) && !runtime::is_left_off(schema::Probe::cuda);
}

PARSCOPE_SYMBOL_PATCHER(
        .is_library = is_patched,
        .is_wanted =
            [](std::string_view name) {
                return name.starts_with("cu") && (is_claim(name) || is_counted_routine(name));
            },
        .trampoline_for =
            [](const runtime::Import& import) {
                return is_claim(import.name) ? runtime::Trampoline{.handle = handle_claim} : cublas_trampoline(import);
            });

// A forked child cannot use its parent's CUDA.
void begin_process() {
    if (attached.exchange(nullptr) != nullptr) {
        forget_calls();
        forget_devices();
        forget_operations();
        forget_work();
    }
    const char* tool = getenv(channel::injection_variable);
    if (tool != nullptr && *tool != '\0' && !std::string_view(tool).ends_with(channel::cuda_module_file))
        note_state(Loss::gpu_other_injection, tool);
}

void begin_thread(runtime::Thread& thread) {
    take_over_calls(thread);
    take_over_operations(thread);
}

void end_process() {
    if (const Module* module = attached) module->finish();
    runtime::count_loss(Loss::cublas_not_counted, runtime::imports_missed(patcher));
}

PARSCOPE_PROBE(.begin_process = begin_process, .begin_thread = begin_thread, .end_process = end_process);

}  // namespace

PARSCOPE_EXPORT const Recorder* parscope_cuda_recorder() { return &recorder; }

}  // namespace parscope::cuda
