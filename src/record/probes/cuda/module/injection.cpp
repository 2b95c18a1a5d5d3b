// What CUDA's driver calls as it starts, CUPTI's callbacks from then on, and the ways in which measuring ends.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "record/probes/cuda/module/activity.hpp"
#include "record/probes/cuda/module/flusher.hpp"
#include "record/probes/cuda/module/functions.hpp"
#include "record/probes/cuda/module/time_limit.hpp"

namespace parscope::cuda {
namespace {

constexpr Nanoseconds timeout_at_start_ns = 5 * second_ns;
constexpr Nanoseconds timeout_at_end_ns = 3 * second_ns;
constexpr Nanoseconds timeout_for_a_step_ns = 2 * second_ns;
constexpr Nanoseconds timeout_meanwhile_ns = 3'000'000;

// The kind of CUPTI that the program has begun to use.
enum class Claim : uint8_t { none, shared, linked_in };

constinit std::atomic<bool> is_starting{false};
constinit std::atomic<bool> is_measuring{false};
constinit std::atomic<Claim> claim{Claim::none};
constinit std::atomic<bool> is_exiting{false};  // the runtime then ends its contexts, which must not hide what was live

// The thread's outermost call. One of the runtime makes calls of the driver, which count as part of it.
struct OpenCall {
    const Followed* function;
    bool has_allocated;
};
constinit thread_local OpenCall open_call{};
constinit thread_local bool has_ever_allocated = false;

void fetch_last_records() {
    pause_flusher();
    // How many records a buffer holds is not known, so each counts as one.
    if (!flush_and_wait(true, timeout_at_end_ns)) recorder->count_dropped(buffers_lent());
    end_flusher();
}

void finish() {
    if (is_measuring.exchange(false)) fetch_last_records();
}

// CUPTI and the driver register handlers of their own when they first work, which run before `finish`. This one runs
// before those, so that they do not meet the flusher at work.
void prepare_to_exit() {
    if (!is_measuring || is_exiting.exchange(true)) return;
    pause_flusher();
    flush_and_wait(false, timeout_at_end_ns);
}

// Once all buffers are back, the device has done the work that CUPTI follows. Synchronising would tell the same, but
// would spoil a capture of a graph.
void await_idle_device() {
    pause_flusher();
    await(timeout_at_end_ns, [] { return !flush_and_wait(false, timeout_at_end_ns) || buffers_lent() == 0; });
}

void unsubscribe() { cupti.cuptiUnsubscribe(cupti.subscriber); }

// Each step is made even if an earlier one is stuck, and the subscription is the first to go.
void hand_over() {
    static constinit std::atomic<bool> has_begun{false};
    if (has_begun.exchange(true)) return;
    if (is_measuring.exchange(false)) {
        recorder->note_state(claim == Claim::linked_in ? Loss::gpu_static_cupti : Loss::gpu_own_profiler, "");
        run_for_at_most(timeout_for_a_step_ns, unsubscribe);
        await_idle_device();
        run_for_at_most(timeout_for_a_step_ns, stop_activity);
        fetch_last_records();
    }
    // The driver serves one copy of CUPTI, until that is finalised. Where the program shares this copy, it need not be.
    const bool has_other = claim == Claim::linked_in || has_second_cupti();
    if (cupti.subscriber != nullptr && cupti.cuptiFinalize != nullptr && has_other)
        run_for_at_most(timeout_for_a_step_ns, [] { cupti.cuptiFinalize(); });
}

// All threads that come meanwhile wait too. If the start is stuck, it hands over by itself when it has ended.
void release_cupti(bool is_static) {
    static constinit std::atomic<bool> is_done{false};
    if (is_done) return;
    as_own_work([&] {
        if (Claim none = Claim::none;
            !claim.compare_exchange_strong(none, is_static ? Claim::linked_in : Claim::shared)) {
            await(10 * timeout_for_a_step_ns, [] { return is_done.load(); });
            return;
        }
        if (await(timeout_at_start_ns, [] { return !is_starting; })) hand_over();
        is_done = true;
    });
}

void on_entry(const Followed& function, bool is_runtimes, const CUpti_CallbackData& call) {
    OpenCall& open = open_call;
    if (function.effect == Effect::release) note_release(call);
    if (open.function != nullptr && !is_runtimes) return recorder->join(call.correlationId);
    if (function.effect == Effect::reset) flush_and_wait(false, timeout_at_end_ns);
    open = {&function, false};
    recorder->enter(function.function, call.correlationId);
}

void on_return(const Followed& function, const CUpti_CallbackData& call) {
    static constinit std::atomic<uint32_t> kinds_seen{0};
    OpenCall& open = open_call;
    // The runtime's call that has started the driver has no entry, and the driver's calls in it were outermost.
    const bool is_noted = open.function != nullptr ? open.has_allocated : has_ever_allocated;
    if (function.effect != Effect::none && function.effect < Effect::release && !is_noted)
        as_own_work([&] { has_ever_allocated |= open.has_allocated = note_allocation(function.effect, call); });
    if (open.function != &function) return;
    open = {};
    recorder->leave();
    const CallKind kind = function.function.kind;
    if (const uint32_t bit = 1U << static_cast<int>(kind);
        (kinds_seen.load(std::memory_order_relaxed) & bit) == 0 && (kinds_seen.fetch_or(bit) & bit) == 0) {
        note_context();
        as_own_work([] { atexit(prepare_to_exit); });
    }
    // Now is the likeliest moment for all records to be complete.
    if ((kind == CallKind::synchronise || kind == CallKind::copy) && take_overdue())
        flush_and_wait(false, timeout_meanwhile_ns);
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
    if (resource.context == nullptr) return;
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && !is_exiting) recorder->release_all(resource.context);
    if (id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED) return;
    as_own_work([&] {
        uint32_t device = 0;
        if (cupti.cuptiGetDeviceId(resource.context, &device) == CUPTI_SUCCESS) recorder->open(device);
    });
    note_context();
}

void CUPTIAPI on_callback(void* /*own*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (!is_measuring.load(std::memory_order_relaxed)) return;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) return note_driver();
    if (data == nullptr) return;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        const auto& call = *static_cast<const CUpti_CallbackData*>(data);
        const Followed* function = followed(domain, id);
        if (function == nullptr) return;
        if (call.callbackSite == CUPTI_API_ENTER)
            return on_entry(*function, domain == CUPTI_CB_DOMAIN_RUNTIME_API, call);
        return on_return(*function, call);
    }
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
#if CUPTI_API_VERSION >= 22
    // CUPTI detaches itself after this.
    if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        const char* message = static_cast<const CUpti_StateData*>(data)->notification.message;
        is_measuring = false;
        cupti.subscriber = nullptr;
        end_flusher();
        recorder->note_state(Loss::gpu_refused, message != nullptr ? message : "a fatal error");
    }
#endif
}

// The driver is in the middle of cuInit, so only CUPTI may be called.
void start() {
    if (!subscribe(on_callback)) return;
    const bool has_activity = start_activity();
    const bool has_calls = has_activity && follow_functions() != 0;
    if (!has_calls || !start_flusher()) {
        if (has_activity)
            recorder->note_state(Loss::gpu_refused,
                                 has_calls ? "no thread could be started" : "no callback could be enabled");
        unsubscribe();
        stop_activity();
        return;
    }
    for (const auto id : {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                          CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
        cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
#if CUPTI_API_VERSION >= 22
    cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
#endif
    cupti.cuptiGetLastError();  // it is left clean for a program that asks
    pthread_atfork(nullptr, nullptr, [] { is_measuring = false; });
    atexit(finish);
    recorder->note_state(std::nullopt, cupti.file);
    is_measuring = true;
}

constinit std::atomic<bool> is_start_taken{false};

void start_once() {
    if (is_start_taken.exchange(true)) return;
    start();
    is_starting = false;
    if (claim != Claim::none) hand_over();
}

// Where a library's constructor starts CUDA, this thread holds the loader's lock, which CUPTI needs as it starts. No
// other thread could then do the work.
void start_within_time_limit() {
    constexpr Nanoseconds timeout_for_loader_ns = second_ns / 4;
    const bool has_thread = start_thread([] {
        static_cast<void>(dlsym(RTLD_DEFAULT, recorder_symbol));  // it returns once the lock is free
        start_once();
    });
    if (!has_thread || !await(timeout_for_loader_ns, [] { return is_start_taken.load(); })) start_once();
    if (!await(timeout_at_start_ns, [] { return !is_starting; })) recorder->note_state(Loss::gpu_late, "");
}

}  // namespace

// Whatever happens here, the driver is told to go on.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
    static constinit std::atomic<bool> has_begun{false};
    static constexpr Module module{finish, release_cupti};
    if (has_begun.exchange(true)) return 1;
    const auto find_recorder = reinterpret_cast<const Recorder* (*)()>(dlsym(RTLD_DEFAULT, recorder_symbol));
    if (find_recorder == nullptr) {
        dlerror();
        return 1;
    }
    recorder = find_recorder();
    is_starting = true;
    if (recorder->begin(module)) {
        as_own_work(start_within_time_limit);
    } else {
        is_starting = false;
    }
    return 1;
}

}  // namespace parscope::cuda
