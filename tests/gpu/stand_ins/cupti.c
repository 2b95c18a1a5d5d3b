// Stands in for libcupti. It keeps the documented rules for buffers, and aborts if its client breaks one. Records are
// of the newest version that the headers have. STAND_IN_FAULT makes it fail, or names a function that never returns.
#include <pthread.h>
#include <unistd.h>

#include "driver.h"
#include "machine.h"
#include "names.h"  // the tests make this from cupti_runtime_cbid.h and cupti_driver_cbid.h

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 Kernel;
#else
typedef CUpti_ActivityKernel9 Kernel;
#endif
#if CUPTI_API_VERSION >= 26
typedef CUpti_ActivityMemcpy6 Copy;
#else
typedef CUpti_ActivityMemcpy5 Copy;
#endif
typedef CUpti_ActivityMemset4 Fill;

#ifndef VERSION
#define VERSION CUPTI_API_VERSION
#endif

struct Buffer {
    uint8_t* bytes;
    size_t size, used;
    uint64_t complete_at;
    struct Buffer* next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct Buffer *oldest, *newest;
static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static char enabled_callbacks[8][2048], enabled_kinds[128];
static size_t records, dropped;
static pid_t owner;

static void require_owner(void) { REQUIRE(owner == 0 || owner == getpid(), "CUPTI is used in a forked child"); }

static void stick(const char* function) {
    while (has_fault(function)) pause();
}

static size_t size_of(CUpti_ActivityKind kind) {
    return kind == CUPTI_ACTIVITY_KIND_MEMCPY   ? sizeof(Copy)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET ? sizeof(Fill)
                                                : sizeof(Kernel);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid, CUpti_Activity** record) {
    uint8_t* next = *record ? (uint8_t*)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + valid) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity*)next;
    return CUPTI_SUCCESS;
}

// In a forced flush, a kernel that still runs has no end.
static void deliver(int also_unfilled, int is_forced) {
    for (;;) {
        pthread_mutex_lock(&lock);
        struct Buffer* buffer = oldest;
        const uint64_t now = driver_time();
        const int is_due = buffer && (buffer->next || also_unfilled) && (buffer->complete_at <= now || is_forced);
        if (is_due && !(oldest = buffer->next)) newest = NULL;
        pthread_mutex_unlock(&lock);
        if (!is_due) return;
        for (CUpti_Activity* record = NULL;
             is_forced && !cuptiActivityGetNextRecord(buffer->bytes, buffer->used, &record);)
            if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ((Kernel*)record)->end > now)
                ((Kernel*)record)->end = 0;
        if (!also_unfilled && has_fault("slow_worker")) usleep(20000);
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        free(buffer);
    }
}

static void* work(void* nothing) {
    for (;; usleep(20000)) deliver(0, 0);
}

static void* room_for(size_t size) {
    if (!newest || newest->used + size > newest->size) {
        struct Buffer* buffer = calloc(1, sizeof *buffer);
        size_t most_records = 1;
        REQUIRE(request, "there is a record before there are buffers");
        request(&buffer->bytes, &buffer->size, &most_records);
        REQUIRE(buffer->bytes && (uintptr_t)buffer->bytes % 8 == 0 && most_records == 0, "a buffer is unfit");
        memset(buffer->bytes, 0, buffer->size);
        newest = *(newest ? &newest->next : &oldest) = buffer;
    }
    return newest->bytes + (newest->used += size) - size;
}

#define OF_ALL(job)                                                                                   \
    .kind = job->kind, .start = job->start, .end = job->end, .deviceId = job->device, .contextId = 1, \
    .streamId = job->stream, .correlationId = job->correlation, .graphId = job->graph

static void record(const struct Job* given) {
    static int drops = -1;
    struct Job copy = *given, *job = &copy;
    if (!enabled_kinds[job->kind]) return;
    pthread_mutex_lock(&lock);
    if (drops < 0) drops = has_fault("drops");
    if (drops && records % 10 == 1) job->start = job->end = 0;
    if (drops && records % 10 == 2) {
        dropped++;
    } else {
        void* room = room_for(size_of(job->kind));
        if (job->end > newest->complete_at) newest->complete_at = job->end;
        if (job->kind == CUPTI_ACTIVITY_KIND_MEMSET) *(Fill*)room = (Fill){OF_ALL(job), .bytes = job->bytes};
        if (job->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
            *(Copy*)room = (Copy){OF_ALL(job), .bytes = job->bytes, .copyKind = job->direction, .srcKind = job->from,
                                  .dstKind = job->to};
#if CUPTI_API_VERSION >= 26
        if (job->kind == CUPTI_ACTIVITY_KIND_MEMCPY) ((Copy*)room)->copyCount = has_fault("batches") ? 3 : 1;
#endif
        if (job->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            *(Kernel*)room = (Kernel){OF_ALL(job),
                                      .name = job->name,
                                      .registersPerThread = 32,
                                      .dynamicSharedMemory = job->bytes,
                                      .gridX = job->grid[0],
                                      .gridY = job->grid[1],
                                      .gridZ = job->grid[2],
                                      .blockX = job->block[0],
                                      .blockY = job->block[1],
                                      .blockZ = job->block[2]};
    }
    records++;
    pthread_mutex_unlock(&lock);
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (callback && enabled_callbacks[domain][id]) callback(NULL, domain, id, data);
}

static const struct Tool tool = {call_back, record};

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc function, void* own) {
    stick(__func__);
    if (has_fault("old_driver")) return CUPTI_ERROR_NOT_INITIALIZED;
    if (callback || has_fault("other_profiler") || !driver_attach(&tool))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    owner = getpid();
    callback = function;
    *subscriber = (CUpti_SubscriberHandle)&callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
    stick(__func__);
    callback = NULL;
    memset(enabled_callbacks, 0, sizeof enabled_callbacks);
    return CUPTI_SUCCESS;
}

// Only this frees the driver for another copy of CUPTI.
CUptiResult cuptiFinalize(void) {
    REQUIRE(!oldest, "CUPTI is finalised before its buffers are flushed");
    driver_detach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t is_on, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    REQUIRE(subscriber == (CUpti_SubscriberHandle)&callback, "the subscriber is unknown");
    enabled_callbacks[domain][id] = is_on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
    *name = id >= 2048 ? NULL : (domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_names : runtime_names)[id];
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take) {
    pthread_t worker;
    REQUIRE(!oldest, "an earlier client's buffer is still in use");
    if (!request) pthread_create(&worker, NULL, work, NULL);
    request = lend;
    complete = take;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (!driver_attach(&tool)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    REQUIRE(kind != CUPTI_ACTIVITY_KIND_KERNEL, "kernels would run one at a time");
    if (has_fault("unsupported")) return CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED;
    enabled_kinds[kind] = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) stick(__func__);
    return enabled_kinds[kind] = 0;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    require_owner();
    stick(__func__);
    deliver(1, flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* count) {
    pthread_mutex_lock(&lock);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* device) {
    *device = (uintptr_t)context - 1;
    return context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_DEVICE;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** name) {
    *name = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_OTHER";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t* version) { return *version = has_fault("future") ? 140000 : VERSION, 0; }
CUptiResult cuptiGetTimestamp(uint64_t* time) { return *time = driver_time(), CUPTI_SUCCESS; }
CUptiResult cuptiGetLastError(void) { return CUPTI_SUCCESS; }
