#include "record/probes/cuda/module/flusher.hpp"

#include <dlfcn.h>
#include <semaphore.h>

#include <atomic>
#include <cstdio>
#include <ctime>
#include <utility>

#include "record/probes/cuda/module/activity.hpp"
#include "record/probes/cuda/module/time_limit.hpp"

namespace parscope::cuda {
namespace {

constexpr long period_ns = 200'000'000;
constexpr int periods_until_overdue = 5;

struct Flusher {
    sem_t wake;
    std::atomic<bool> has_driver{false};
    std::atomic<bool> has_context{false};
    std::atomic<bool> is_overdue{false};
    std::atomic<bool> is_paused{false};
    std::atomic<bool> is_ended{false};
    std::atomic<bool> must_force{false};
    std::atomic<uint32_t> asked{0};
    std::atomic<uint32_t> answered{0};
};
constinit Flusher flusher{};

#define PARSCOPE_DRIVER_FUNCTIONS(X) \
    X(cuDeviceGetCount)              \
    X(cuDeviceGet)                   \
    X(cuDeviceGetName) X(cuDeviceGetPCIBusId) X(cuDeviceGetAttribute) X(cuDeviceTotalMem_v2) X(cuDeviceGetUuid_v2)

struct Driver {
#define PARSCOPE_POINTER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
    PARSCOPE_DRIVER_FUNCTIONS(PARSCOPE_POINTER)
#undef PARSCOPE_POINTER
};
constinit Driver driver{};

// Beforehand, since a thread that waits for the flusher may hold the loader's lock.
void find_drivers_functions() {
    void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
#define PARSCOPE_FIND(name) driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(library, #name));
    if (library != nullptr) {
        PARSCOPE_DRIVER_FUNCTIONS(PARSCOPE_FIND)
    }
#undef PARSCOPE_FIND
    dlerror();
}

void spell(const CUuuid& uuid, char* text) {
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        text += sprintf(text, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", uuid.bytes[i] & 0xff);
}

// False while the driver has not finished starting. It lists the devices as CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER
// say, and none of these calls makes a context.
bool describe_devices() {
#define PARSCOPE_ASK(name, ...) (driver.name != nullptr && driver.name(__VA_ARGS__) == CUDA_SUCCESS)
    int count = 0;
    if (!PARSCOPE_ASK(cuDeviceGetCount, &count)) return false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUdevice handle = 0;
        if (!PARSCOPE_ASK(cuDeviceGet, &handle, ordinal)) continue;
        Device device{.ordinal = static_cast<uint32_t>(ordinal)};
        size_t bytes = 0;
        CUuuid uuid{};
        PARSCOPE_ASK(cuDeviceGetName, device.model, sizeof device.model - 1, handle);
        PARSCOPE_ASK(cuDeviceGetPCIBusId, device.pci, sizeof device.pci - 1, handle);
        PARSCOPE_ASK(cuDeviceGetAttribute, &device.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
        PARSCOPE_ASK(cuDeviceGetAttribute, &device.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
        PARSCOPE_ASK(cuDeviceGetAttribute, &device.multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle);
        if (PARSCOPE_ASK(cuDeviceTotalMem_v2, &bytes, handle)) device.memory_bytes = bytes;
        // Unlike the first version, this tells the instances of a MIG device apart.
        if (PARSCOPE_ASK(cuDeviceGetUuid_v2, &uuid, handle)) spell(uuid, device.uuid);
        recorder->describe(device);
    }
#undef PARSCOPE_ASK
    return true;
}

void await_turn() {
    timespec until{};
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + period_ns) / 1'000'000'000;
    until.tv_nsec = (until.tv_nsec + period_ns) % 1'000'000'000;
    sem_timedwait(&flusher.wake, &until);
}

// A flush need not wait for a buffer that CUPTI's own thread has taken up. One that does not come soon is empty, or for
// work that other threads have begun since.
void await_last_buffers() {
    constexpr timespec pause{0, 500'000};
    constexpr int pauses = 200;
    for (int i = 0; (buffers_being_read() != 0 || (buffers_lent() != 0 && i < pauses)) && !flusher.is_ended; i++)
        nanosleep(&pause, nullptr);
}

void keep_flushing() {
    bool has_described = false;
    uint32_t returned = 0;
    for (int dry_periods = 0;;) {
        await_turn();
        if (flusher.is_ended) return;
        const uint32_t asked = flusher.asked;
        const bool is_asked = asked != flusher.answered;
        const bool is_due = flusher.has_context && !flusher.is_paused;
        if (!has_described && (is_asked || is_due || (flusher.has_driver && !flusher.is_paused)))
            has_described = describe_devices();
        const bool is_forced = is_asked && flusher.must_force;
        if (is_asked || is_due) flush_activity(is_forced);
        if (is_forced) await_last_buffers();
        flusher.answered = asked;
        const uint32_t earlier = std::exchange(returned, buffers_returned());
        dry_periods = returned != earlier || buffers_lent() == 0 || is_asked ? 0 : dry_periods + 1;
        flusher.is_overdue = dry_periods >= periods_until_overdue;
    }
}

}  // namespace

bool start_flusher() {
    find_drivers_functions();
    return sem_init(&flusher.wake, 0, 0) == 0 && start_thread(keep_flushing);
}

void note_driver() { flusher.has_driver = true; }

void note_context() {
    if (!flusher.has_context.load(std::memory_order_relaxed)) flusher.has_context = true;
}

bool take_overdue() { return flusher.is_overdue.load(std::memory_order_relaxed) && flusher.is_overdue.exchange(false); }

bool flush_and_wait(bool is_forced, Nanoseconds timeout_ns) {
    if (flusher.is_ended) return false;
    bool is_answered = false;
    as_own_work([&] {
        if (is_forced) flusher.must_force = true;
        const uint32_t asked = ++flusher.asked;
        sem_post(&flusher.wake);
        is_answered = await(timeout_ns, [&] { return static_cast<int32_t>(flusher.answered - asked) >= 0; });
    });
    return is_answered;
}

void pause_flusher() { flusher.is_paused = true; }
void end_flusher() { flusher.is_ended = true; }

}  // namespace parscope::cuda
