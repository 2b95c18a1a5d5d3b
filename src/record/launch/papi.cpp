#include "record/launch/papi.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <papi.h>

#include <algorithm>

#include "error/error.hpp"
#include "record/channel/kernel_counters.hpp"

namespace parscope::launch {
namespace {

// Loaded on demand: starting PAPI takes longer than all else that parscope does.
void* library() {
    static void* const handle = [] {
        void* opened = dlopen(PARSCOPE_PAPI_FILE, RTLD_NOW | RTLD_LOCAL);
        if (opened == nullptr) throw Error(fmt::format("counters need PAPI: {}", dlerror()));
        const auto start = reinterpret_cast<decltype(&PAPI_library_init)>(dlsym(opened, "PAPI_library_init"));
        if (start == nullptr || start(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
            throw Error("PAPI does not start, or is not the version that parscope was built with");
        return opened;
    }();
    return handle;
}

#define PAPI(function) reinterpret_cast<decltype(&PAPI_##function)>(dlsym(library(), "PAPI_" #function))

class EventSet {
public:
    EventSet() { PAPI(create_eventset)(&set_); }
    EventSet(const EventSet&) = delete;
    EventSet& operator=(const EventSet&) = delete;
    ~EventSet() {
        PAPI(cleanup_eventset)(set_);
        PAPI(destroy_eventset)(&set_);
    }

    int add(const std::string& name) const { return PAPI(add_named_event)(set_, name.c_str()); }

private:
    int set_ = PAPI_NULL;
};

std::vector<std::string> names_from(int first) {
    std::vector<std::string> names;
    int code = first;
    for (int result = PAPI(enum_event)(&code, PAPI_ENUM_FIRST); result == PAPI_OK;
         result = PAPI(enum_event)(&code, PAPI_ENUM_EVENTS)) {
        char name[PAPI_HUGE_STR_LEN] = "";
        if (PAPI(event_code_to_name)(code, name) == PAPI_OK) names.emplace_back(name);
    }
    return names;
}

std::vector<std::string> known_counters() {
    std::vector<std::string> names = names_from(PAPI_PRESET_MASK);
    for (std::string& name : names_from(PAPI_NATIVE_MASK)) names.push_back(std::move(name));
    for (const channel::KernelCounter& counter : channel::kernel_counters) names.emplace_back(counter.name);
    return names;
}

}  // namespace

void require_papi_counters(const std::vector<std::string>& names) {
    const EventSet together;
    for (const std::string& name : names) {
        if (together.add(name) == PAPI_OK) continue;
        const int alone = EventSet().add(name);
        if (alone == PAPI_OK)
            throw Error(fmt::format("the counter '{}' cannot be counted together with those before it", name),
                        "Ask for fewer counters in one run.");
        const std::vector<std::string> known = known_counters();
        int code = 0;
        if (std::ranges::count(known, name) != 0 || PAPI(event_name_to_code)(name.c_str(), &code) == PAPI_OK)
            throw Error(
                fmt::format("the counter '{}' is not available on this machine ({})", name, PAPI(strerror)(alone)),
                "`parscope doctor` lists those that are.");
        const std::string nearest = nearest_name(name, known);
        throw Error(fmt::format("there is no counter '{}'", name),
                    nearest.empty() ? "`parscope doctor` lists some." : fmt::format("Did you mean '{}'?", nearest));
    }
}

std::vector<std::string> available_presets() {
    std::vector<std::string> names = names_from(PAPI_PRESET_MASK);
    std::erase_if(names, [](const std::string& name) { return EventSet().add(name) != PAPI_OK; });
    return names;
}

}  // namespace parscope::launch
