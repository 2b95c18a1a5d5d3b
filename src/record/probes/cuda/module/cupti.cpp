#include "record/probes/cuda/module/cupti.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "record/channel/settings.hpp"
#include "record/probes/cuda/module/private_copy.hpp"

namespace parscope::cuda {

constinit Cupti cupti{};
constinit const Recorder* recorder = nullptr;

namespace {

// Records only gain fields at their ends, but a later major version may drop that habit.
constexpr uint32_t oldest_version = 18;
constexpr uint32_t first_unknown_version = 140'000;

constinit uintptr_t cupti_base = 0;

struct Failure {
    Loss obstacle = Loss::gpu_no_cupti;
    char detail[768] = "";
    bool is_final = false;
    int loaded = 0;
};

const char* name_of(CUptiResult result) {
    const char* name = nullptr;
    return cupti.cuptiGetResultString(result, &name) == CUPTI_SUCCESS && name != nullptr ? name : "an unknown error";
}

// A library that is there and does not fit says more than one that is missing.
bool try_cupti(const char* file, bool is_programs, CUpti_CallbackFunc callback, Failure& failure) {
    char why[PATH_MAX] = "";
    void* library = is_programs ? dlopen(file, RTLD_NOW | RTLD_NOLOAD) : load_private_copy(file, why);
    if (library == nullptr) {
        if (failure.detail[0] == '\0')
            snprintf(failure.detail, sizeof failure.detail, "%.700s", is_programs ? file : why);
        return false;
    }
    failure.loaded++;
    bool has_all = true;
#define PARSCOPE_FIND(name) \
    has_all &= (cupti.name = reinterpret_cast<decltype(cupti.name)>(dlsym(library, #name))) != nullptr;
    PARSCOPE_CUPTI_FUNCTIONS(PARSCOPE_FIND)
#undef PARSCOPE_FIND
    cupti.cuptiFinalize = reinterpret_cast<decltype(cupti.cuptiFinalize)>(dlsym(library, "cuptiFinalize"));
    dlerror();
    link_map* found = nullptr;
    char* const path = dlinfo(library, RTLD_DI_LINKMAP, &found) == 0 ? realpath(found->l_name, nullptr) : nullptr;
    snprintf(cupti.file, sizeof cupti.file, "%s", path != nullptr ? path : file);
    free(path);
    cupti_base = found != nullptr ? found->l_addr : 0;
    if (!has_all || cupti.cuptiGetVersion(&cupti.version) != CUPTI_SUCCESS || cupti.version < oldest_version ||
        cupti.version >= first_unknown_version) {
        failure.obstacle = Loss::gpu_mismatch;
        snprintf(failure.detail, sizeof failure.detail, "%s is no CUPTI of CUDA 11.8 to 13", cupti.file);
        return false;
    }
    const CUptiResult result = cupti.cuptiSubscribe(&cupti.subscriber, callback, nullptr);
    if (result == CUPTI_SUCCESS) return true;
    cupti.subscriber = nullptr;
    // The second is what one gets with a driver that is older than CUPTI.
    failure.obstacle = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? Loss::gpu_other_profiler
                       : result == CUPTI_ERROR_NOT_INITIALIZED                  ? Loss::gpu_mismatch
                                                                                : Loss::gpu_refused;
    failure.is_final = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    snprintf(failure.detail, sizeof failure.detail, "%s: %s", cupti.file, name_of(result));
    return false;
}

// Two copies in one process would each take the driver for their own.
bool find_programs_own(char (&path)[sizeof cupti.file]) {
    const auto look = [](dl_phdr_info* loaded, size_t, void* into) {
        if (!is_shared_cupti(loaded->dlpi_name)) return 0;
        snprintf(static_cast<char*>(into), sizeof path, "%s", loaded->dlpi_name);
        return 1;
    };
    return dl_iterate_phdr(look, path) != 0;
}

bool try_all(CUpti_CallbackFunc callback, Failure& failure) {
    char file[sizeof cupti.file];
    if (find_programs_own(file)) return try_cupti(file, true, callback, failure);
    if (const char* chosen = getenv(channel::cupti_variable); chosen != nullptr && *chosen != '\0')
        return try_cupti(chosen, false, callback, failure);
    // A toolkit keeps it under extras/, where a module's LD_LIBRARY_PATH often does not reach.
    const char* home = getenv("CUDA_HOME");
    const char* const folders[][2] = {{"", ""}, {home, "/extras/CUPTI/lib64/"}, {PARSCOPE_CUPTI_FOLDER, "/"}};
    for (const char* version : {"13", "12", "11.8"}) {
        for (const auto& [folder, below] : folders) {
            if (folder == nullptr || (*folder == '\0' && *below != '\0')) continue;
            snprintf(file, sizeof file, "%s%slibcupti.so.%s", folder, below, version);
            const int loaded = failure.loaded;
            if (try_cupti(file, false, callback, failure)) return true;
            if (failure.is_final) return false;
            if (failure.loaded != loaded) break;  // one copy of a version stands for all
        }
    }
    return false;
}

}  // namespace

bool subscribe(CUpti_CallbackFunc callback) {
    Failure failure;
    if (try_all(callback, failure)) return true;
    recorder->note_state(failure.obstacle, failure.detail);
    return false;
}

bool has_second_cupti() {
    const auto look = [](dl_phdr_info* loaded, size_t, void*) {
        return int{is_shared_cupti(loaded->dlpi_name) && loaded->dlpi_addr != cupti_base};
    };
    return dl_iterate_phdr(look, nullptr) != 0;
}

void note_refusal(const char* function, CUptiResult result) {
    char detail[256];
    snprintf(detail, sizeof detail, "%s: %s", function, name_of(result));
    recorder->note_state(Loss::gpu_refused, detail);
}

}  // namespace parscope::cuda
