#include "probes/sampler/papi.hpp"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <papi.h>

#include <cstring>

namespace parscope::sampler::papi {
namespace {

#define PARSCOPE_PAPI_FUNCTIONS(X)    \
    X(PAPI_library_init)              \
    X(PAPI_create_eventset)           \
    X(PAPI_assign_eventset_component) \
    X(PAPI_attach)                    \
    X(PAPI_add_named_event)           \
    X(PAPI_start)                     \
    X(PAPI_read)                      \
    X(PAPI_stop)                      \
    X(PAPI_cleanup_eventset)          \
    X(PAPI_destroy_eventset)          \
    X(PAPI_event_name_to_code)        \
    X(PAPI_get_event_info)

struct Library {
    void* handle = nullptr;
#define PARSCOPE_POINTER(name) decltype(&::name) name = nullptr;
    PARSCOPE_PAPI_FUNCTIONS(PARSCOPE_POINTER)
#undef PARSCOPE_POINTER
};
constinit Library library;

// PAPI has the kernel's events encoded by libpfm, but does not pass the result on.
bool encode(const char* name, EventCode& code) {
    constexpr int user_mode = 8;        // PFM_PLM3
    constexpr int for_perf_events = 2;  // PFM_OS_PERF_EVENT_EXT
    perf_event_attr attributes{.size = sizeof attributes};
    struct {  // pfm_perf_encode_arg_t
        perf_event_attr* attributes;
        char** full_name;
        size_t size;
        int unused[4];
    } encoding{&attributes};
    const auto get =
        reinterpret_cast<int (*)(const char*, int, int, void*)>(dlsym(library.handle, "pfm_get_os_event_encoding"));
    if (get == nullptr || get(name, user_mode, for_perf_events, &encoding) != 0) return false;
    code = {attributes.type, {attributes.config, attributes.config1, attributes.config2}};
    return true;
}

}  // namespace

bool load() {
    if (library.handle != nullptr) return true;
    void* handle = nullptr;
    for (const char* file : {PARSCOPE_PAPI_FILE, "libpapi.so"})
        if (handle == nullptr) handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    bool has_all = handle != nullptr;
#define PARSCOPE_FIND(name) \
    has_all = has_all && (library.name = reinterpret_cast<decltype(library.name)>(dlsym(handle, #name))) != nullptr;
    PARSCOPE_PAPI_FUNCTIONS(PARSCOPE_FIND)
#undef PARSCOPE_FIND
    if (has_all) library.handle = handle;
    dlerror();  // or the program would find a message there
    return has_all;
}

bool initialise() { return library.PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT; }

std::optional<int> make_set(pid_t thread) {
    constexpr int cpu_component = 0;
    int set = PAPI_NULL;
    if (library.PAPI_create_eventset(&set) != PAPI_OK) return std::nullopt;
    if (library.PAPI_assign_eventset_component(set, cpu_component) == PAPI_OK &&
        library.PAPI_attach(set, thread) == PAPI_OK)
        return set;
    destroy(set);
    return std::nullopt;
}

bool add(int set, const char* name) { return library.PAPI_add_named_event(set, name) == PAPI_OK; }
bool start(int set) { return library.PAPI_start(set) == PAPI_OK; }
bool read(int set, long long* values) { return library.PAPI_read(set, values) == PAPI_OK; }

void destroy(int set) {
    library.PAPI_stop(set, nullptr);
    library.PAPI_cleanup_eventset(set);
    library.PAPI_destroy_eventset(&set);
}

bool find_event(const char* name, EventCode& code) {
    int event = 0;
    if (library.PAPI_event_name_to_code(name, &event) != PAPI_OK) return false;
    if (!IS_PRESET(event)) return encode(name, code);
    PAPI_event_info_t preset;
    return library.PAPI_get_event_info(event, &preset) == PAPI_OK && preset.count == 1 &&
           strcmp(preset.derived, "NOT_DERIVED") == 0 && encode(preset.name[0], code);
}

}  // namespace parscope::sampler::papi
