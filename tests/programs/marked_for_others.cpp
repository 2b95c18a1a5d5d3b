// With LIBRARY it stands for the libraries of Caliper, roctx and PerfStubs, and without it is a program that uses them.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cali {
struct Attribute {
    const void* node;
};
struct Variant {
    uint64_t type_and_size;
    const void* value;
};
struct Caliper {
    void begin(const Attribute&, const Variant&);
    void end(const Attribute&);
};
}  // namespace cali

extern "C" {
extern int calls_received, perfstubs_initialized;
void cali_begin_region(const char*), cali_end_region(const char*);
int roctxRangePushA(const char*), roctxRangePop();
uint64_t roctxRangeStartA(const char*);
void roctxRangeStop(uint64_t), roctxMarkA(const char*);
void ps_initialize_(), ps_timer_start_(void*), ps_timer_stop_(void*), ps_start_string_(const char*), ps_stop_current_();
void* ps_timer_create_(const char*);
}

#ifdef LIBRARY
int calls_received, perfstubs_initialized;
static int depth;
static bool has_tool;
static const cali::Attribute region{&region};

void cali::Caliper::begin(const Attribute&, const Variant&) { calls_received++; }
void cali::Caliper::end(const Attribute&) { calls_received++; }
void cali_begin_region(const char* name) {
    static const bool is_configured = getenv("CALI_CONFIG") != nullptr;
    calls_received += is_configured;
    cali::Caliper().begin(region, {strlen(name) << 32 | 4, name});
}
void cali_end_region(const char*) { cali::Caliper().end(region); }

int roctxRangePushA(const char*) { return depth++; }
int roctxRangePop() { return --depth; }
uint64_t roctxRangeStartA(const char*) { return ++calls_received; }
void roctxRangeStop(uint64_t id) { calls_received += id; }
void roctxMarkA(const char*) { calls_received++; }

void ps_initialize_() {
    has_tool = dlsym(RTLD_DEFAULT, "ps_tool_initialize") != nullptr;
    if (has_tool) puts("Found a tool");
    perfstubs_initialized = has_tool ? 1 : 2;
}
void* ps_timer_create_(const char*) { return calloc(0, 1); }
void ps_timer_start_(void*) { calls_received += has_tool; }
void ps_timer_stop_(void*) { calls_received += has_tool; }
void ps_start_string_(const char*) { calls_received += has_tool; }
void ps_stop_current_() { calls_received += has_tool; }
#else
extern "C" void ps_tool_initialize() {}  // the library finds it under -rdynamic

int main() {
    const cali::Attribute loop{&loop}, iteration{&iteration};
    void* early = ps_timer_create_("too early");
    ps_initialize_();
    void* timer = ps_timer_create_("write [{output.c} {12}]");
    int depths = 0;
    const uint64_t range = roctxRangeStartA("transfer");
    cali::Caliper().begin(loop, {uint64_t{4} << 32 | 4, "main loop"});
    for (int i = 0; i < 3; i++) {
        cali::Caliper().begin(iteration, {2, nullptr});
        cali_begin_region("step");
        depths += roctxRangePushA("step");
        depths += roctxRangePushA("kernel");
        depths += roctxRangePop();
        depths += roctxRangePop();
        if (perfstubs_initialized == 1) {
            ps_timer_start_(early);
            ps_timer_start_(timer);
            ps_start_string_("flush");
            ps_stop_current_();
            ps_timer_stop_(timer);
            ps_timer_stop_(early);
        }
        cali_end_region("step");
        cali::Caliper().end(iteration);
    }
    cali::Caliper().end(loop);
    roctxRangeStop(range);
    roctxMarkA("done");
    depths += roctxRangePop();
    printf("%d %d\n", depths, calls_received);
}
#endif
