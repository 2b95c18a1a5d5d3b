// Stands in for libcuda.so.1. Nothing is computed: work only takes its time, in the order of its stream.
#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

#include "machine.h"

static const struct Tool* tool;
static int visible[card_count], visible_count, is_started, has_context[card_count];
static uint32_t correlations;
static uint64_t free_at[card_count][all_streams];
static struct Job captured[16];
static int captured_count, is_capturing, is_slow;
static __thread int device, is_in_tool;
static __thread uint32_t correlation;

int driver_attach(const struct Tool* attached) { return (tool = tool ? tool : attached) == attached; }
void driver_detach(void) { tool = NULL; }

uint64_t driver_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (!tool || !id) return;
    is_in_tool = 1;
    tool->call_back(domain, id, data);
    is_in_tool = 0;
}

static CUcontext context_of(int ordinal) { return (CUcontext)(uintptr_t)(ordinal + 1); }

static void tell_of_context(CUpti_CallbackId id, int ordinal) {
    tell(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){context_of(ordinal)});
}

static void end_contexts(void) {
    for (int ordinal = 0; ordinal < visible_count; ordinal++)
        if (has_context[ordinal]) tell_of_context(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, ordinal);
}

// The list ends at the first item that names no device.
static void find_devices(void) {
    static const int fastest_first[] = {1, 2, 0};
    const char* list = getenv("CUDA_VISIBLE_DEVICES");
    char items[256], *rest = items;
    snprintf(items, sizeof items, "%s", is_mig() ? "0" : list ? list : "0,1,2");
    for (char* item; visible_count < card_count && (item = strsep(&rest, ","));) {
        const int is_uuid = strncmp(item, "GPU-", 4) == 0;
        const int number = is_uuid ? item[4] - 'a' : item[0] - '0';
        if (number < 0 || number >= card_count) break;
        visible[visible_count++] = is_uuid ? number : fastest_first[number];
    }
}

static void start(void) {
    const char* path = getenv("CUDA_INJECTION64_PATH");
    void* library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*inject)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    is_in_tool = 1;
    if (inject) REQUIRE(inject() != 0, "the injection has failed");
    is_in_tool = 0;
    find_devices();
    is_slow = has_fault("slow");  // a launch then takes about as long as a real one
    is_started = visible_count > 0;
    atexit(end_contexts);
    if (is_started) tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
}

CUresult cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(!is_in_tool, "CUDA is called from a callback");
    pthread_once(&once, start);
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
    REQUIRE(!is_in_tool, "CUDA is called from a callback");
    if (is_started) *count = visible_count;
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* handle, int ordinal) { return *handle = ordinal, CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* to, int size, CUdevice of) {
    return snprintf(to, size, "%s", cards[visible[of]].model), 0;
}
CUresult cuDeviceGetPCIBusId(char* to, int size, CUdevice of) {
    return snprintf(to, size, "%s", cards[visible[of]].pci), 0;
}
CUresult cuDeviceTotalMem(size_t* to, CUdevice of) {
    return *to = (is_mig() ? 10 : cards[visible[of]].gibibytes) << 30, 0;
}
CUresult cuDeviceGetUuid_v2(CUuuid* to, CUdevice of) {
    return memset(to, is_mig() ? 0xdd : cards[visible[of]].uuid, 16), 0;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice of) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? cards[visible[of]].major
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? 132
                                                                       : 0;
    return CUDA_SUCCESS;
}

CUresult driver_choose(int ordinal) {
    if (cuInit(0) != CUDA_SUCCESS) return CUDA_ERROR_NO_DEVICE;
    if (ordinal >= visible_count) return CUDA_ERROR_INVALID_DEVICE;
    device = ordinal;
    if (!__atomic_exchange_n(&has_context[device], 1, __ATOMIC_RELAXED))
        tell_of_context(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, device);
    return CUDA_SUCCESS;
}

static void tell_of_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_ApiCallbackSite site,
                         struct Call call) {
    int result = 0;
    uint64_t shared = 0;
    tell(domain, id,
         &(CUpti_CallbackData){.callbackSite = site,
                               .functionParams = call.parameters,
                               .functionReturnValue = site == CUPTI_API_EXIT ? &result : NULL,
                               .context = has_context[device] ? context_of(device) : NULL,
                               .correlationData = &shared,
                               .correlationId = correlation});
}

// The runtime's call and the driver's have one id.
CUresult driver_enter(struct Call call) {
    const int is_told = is_started || !has_fault("no_first_entry");
    if (cuInit(0) != CUDA_SUCCESS) return CUDA_ERROR_NO_DEVICE;
    correlation = __atomic_add_fetch(&correlations, 3, __ATOMIC_RELAXED);
    if (is_told) tell_of_call(CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, CUPTI_API_ENTER, call);
    driver_choose(device);
    tell_of_call(CUPTI_CB_DOMAIN_DRIVER_API, call.driver, CUPTI_API_ENTER, call);
    return CUDA_SUCCESS;
}

CUresult driver_leave(struct Call call) {
    tell_of_call(CUPTI_CB_DOMAIN_DRIVER_API, call.driver, CUPTI_API_EXIT, call);
    tell_of_call(CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, CUPTI_API_EXIT, call);
    return CUDA_SUCCESS;
}

void driver_submit(struct Job job, uintptr_t stream) {
    if (is_capturing) {
        captured[captured_count++] = job;
        return;
    }
    if (is_slow) driver_wait_until(driver_time() + 4000);
    const uint64_t earliest = driver_time() + 2000;
    job.start = earliest > free_at[device][stream] ? earliest : free_at[device][stream];
    job.end = free_at[device][stream] = job.start + job.length;
    job.device = device;
    job.stream = 7 + stream;
    job.correlation = correlation;
    if (tool) tool->record(&job);
}

uint64_t driver_free_at(uintptr_t stream) {
    uint64_t latest = driver_time();
    for (uintptr_t each = 0; each < all_streams; each++)
        if ((stream == each || stream == all_streams) && free_at[device][each] > latest) latest = free_at[device][each];
    return latest;
}

// It spins, as the real one does.
void driver_wait_until(uint64_t time) {
    while (driver_time() < time) continue;
}

void driver_reset(void) {
    tell_of_context(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, device);
    has_context[device] = 0;
}

void driver_capture(int is_on) { is_capturing = is_on; }

void driver_replay(uintptr_t stream) {
    for (int i = 0; i < captured_count; i++) {
        captured[i].graph = 1;
        driver_submit(captured[i], stream);
    }
}
