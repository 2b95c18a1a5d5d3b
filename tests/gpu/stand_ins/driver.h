// What the stand-ins ask of the one for the driver, beside its real functions.
#pragma once

#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

// A kernel, copy or memset. The driver fills in those from `start` on.
struct Job {
    CUpti_ActivityKind kind;
    const char* name;
    uint64_t length;
    uint64_t bytes;
    uint8_t direction, from, to;
    unsigned grid[3], block[3];
    uint64_t start, end;
    uint32_t device, stream, correlation, graph;
};

// CUPTI's, once it is there.
struct Tool {
    void (*call_back)(CUpti_CallbackDomain, CUpti_CallbackId, const void* data);
    void (*record)(const struct Job*);
};

// A function of the runtime, and the one of the driver that it calls. Either may be 0.
struct Call {
    CUpti_CallbackId runtime, driver;
    const void* parameters;
};

int driver_attach(const struct Tool* tool);  // false while another is attached
void driver_detach(void);
uint64_t driver_time(void);
CUresult driver_choose(int device);
CUresult driver_enter(struct Call call);
CUresult driver_leave(struct Call call);
void driver_submit(struct Job job, uintptr_t stream);
uint64_t driver_free_at(uintptr_t stream);  // of all streams, for `all_streams`
void driver_wait_until(uint64_t time);
void driver_reset(void);
void driver_capture(int is_on);
void driver_replay(uintptr_t stream);

enum { all_streams = 8 };

// For what NVIDIA's documentation forbids.
#define REQUIRE(condition, rule) ((condition) ? (void)0 : (fputs("stand-in: " rule "\n", stderr), abort()))
