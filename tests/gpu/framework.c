// A plug-in that brings a CUPTI, and profiles two kernels with it. With CUPTI_FILE it finds the functions by dlsym.
#define _GNU_SOURCE
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef CUPTI_FILE
#define CUPTI(name) ((__typeof__(&name))dlsym(dlopen(CUPTI_FILE, RTLD_NOW), #name))
#else
#define CUPTI(name) name
#endif

static int kernels, copies;

static void ignore(void* own, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {}

static void lend(uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = malloc(*size = 1 << 20);
    *most_records = 0;
}

static void receive(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid) {
    for (CUpti_Activity* record = NULL; CUPTI(cuptiActivityGetNextRecord)(buffer, valid, &record) == CUPTI_SUCCESS;)
        record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? kernels++ : copies++;
    free(buffer);
}

// Records are enabled first, as in NVIDIA's samples.
void profile(void (*work)(void)) {
    CUpti_SubscriberHandle subscriber;
    uint32_t version = 0;
    CUPTI(cuptiGetVersion)(&version);
    printf("version %u\n", version);
    printf("enabled %d\n", CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    printf("subscribed %d\n", CUPTI(cuptiSubscribe)(&subscriber, ignore, NULL));
    CUPTI(cuptiActivityRegisterCallbacks)(lend, receive);
    work();
    work();
    CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("kernels %d\nothers %d\n", kernels, copies);
}
