#include "record/probes/sampler/papi.hpp"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <sys/time.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace parscope::sampler {
namespace {

// `pfm_perf_encode_arg_t`. PAPI has events encoded by libpfm, but does not pass the result on.
struct Encoding {
    perf_event_attr* attributes;
    char** full_name;
    size_t size;
    int unused[4];
};

struct Papi {
    decltype(&PAPI_is_initialized) is_initialised;
    decltype(&PAPI_library_init) initialise;
    decltype(&PAPI_shutdown) shut_down;
    decltype(&PAPI_event_name_to_code) code_of;
    decltype(&PAPI_get_event_info) describe;
    int (*encode)(const char* name, int modes, int system, Encoding*);
};

template <class Function>
bool find(void* library, const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
}

bool find_all(void* library, Papi& papi) {
    return find(library, "PAPI_is_initialized", papi.is_initialised) &&
           find(library, "PAPI_library_init", papi.initialise) && find(library, "PAPI_shutdown", papi.shut_down) &&
           find(library, "PAPI_event_name_to_code", papi.code_of) &&
           find(library, "PAPI_get_event_info", papi.describe) &&
           find(library, "pfm_get_os_event_encoding", papi.encode);
}

bool add_term(const Papi& papi, const char* name, Formula& formula) {
    constexpr int user_mode = 8;        // PFM_PLM3, unless the name says otherwise
    constexpr int for_perf_events = 2;  // PFM_OS_PERF_EVENT_EXT
    perf_event_attr attributes{.size = sizeof attributes};
    Encoding encoding{&attributes};
    if (formula.term_count == Formula::max_terms || papi.encode(name, user_mode, for_perf_events, &encoding) != 0)
        return false;
    // In user mode these would always be 0.
    const bool is_of_kernel =
        attributes.type == PERF_TYPE_SOFTWARE &&
        (attributes.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attributes.config == PERF_COUNT_SW_CPU_MIGRATIONS);
    formula.terms[formula.term_count++] = {attributes.type,
                                           {attributes.config, attributes.config1, attributes.config2},
                                           attributes.exclude_user == 0,
                                           attributes.exclude_kernel == 0 || is_of_kernel};
    return true;
}

bool describe_preset(const Papi& papi, int code, Formula& formula) {
    PAPI_event_info_t preset;
    if (papi.describe(code, &preset) != PAPI_OK) return false;
    for (unsigned i = 0; i < preset.count; i++)
        if (i == Formula::max_terms || !add_term(papi, preset.name[i], formula)) return false;
    const std::string_view kind = preset.derived;
    if (kind == "DERIVED_POSTFIX" || kind == "DERIVED_INFIX") {
        const size_t size = strnlen(preset.postfix, sizeof preset.postfix) + 1;
        if (size > sizeof formula.postfix) return false;
        memcpy(formula.postfix, preset.postfix, size);
    } else if (kind == "DERIVED_ADD" || kind == "DERIVED_SUB") {
        for (unsigned i = 1; i < preset.count; i++) {
            const size_t used = strlen(formula.postfix);
            snprintf(formula.postfix + used, sizeof formula.postfix - used, "N%u|%c|", i,
                     kind == "DERIVED_ADD" ? '+' : '-');
        }
    } else if (kind != "NOT_DERIVED" && kind != "DERIVED_CMPD") {
        return false;  // a rate, which cannot be summed
    }
    const uint64_t zeros[Formula::max_terms] = {};
    return channel::evaluate(formula.postfix, {zeros, formula.term_count}).has_value();
}

bool describe(const Papi& papi, const char* name, Formula& formula) {
    formula = {.postfix = "N0|"};
    int code = 0;
    if (papi.code_of(name, &code) != PAPI_OK) return false;
    return IS_PRESET(code) ? describe_preset(papi, code, formula) : add_term(papi, name, formula);
}

// PAPI stops the profiling timer and ignores its signal, though it has used neither.
void shut_down(const Papi& papi) {
    struct sigaction action {};
    itimerval timer{};
    sigaction(SIGPROF, nullptr, &action);
    getitimer(ITIMER_PROF, &timer);
    papi.shut_down();
    sigaction(SIGPROF, &action, nullptr);
    setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

void look_up_counters(std::span<const char* const> names, Formula* formulas) {
    void* library = nullptr;
    for (const char* file : {PARSCOPE_PAPI_FILE, "libpapi.so"})
        if (library == nullptr) library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    Papi papi{};
    if (library != nullptr && find_all(library, papi)) {
        const bool is_in_use = papi.is_initialised() != PAPI_NOT_INITED;
        if (is_in_use || papi.initialise(PAPI_VER_CURRENT) == PAPI_VER_CURRENT) {
            for (size_t i = 0; i < names.size(); i++)
                if (formulas[i].term_count == 0 && !describe(papi, names[i], formulas[i])) formulas[i] = {};
            if (!is_in_use) shut_down(papi);
        }
    }
    if (library != nullptr) dlclose(library);
    dlerror();  // or the program could find a message there
}

}  // namespace parscope::sampler
