#include "record/launch/environment.hpp"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <sstream>

#include "error/error.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/settings.hpp"
#include "record/collector/collector.hpp"
#include "record/collector/sources/progress_limit.hpp"

namespace parscope::launch {
namespace {

// glibc's loader replaces this word, and so finds an empty library for a 32-bit program. musl's does not, and silently
// does without a library that it would fail to link. A shell that replaces it by nothing leaves the library's own path.
format::Path by_platform(const format::Path& library) {
    const auto* platform = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
    const format::Path folder = library.parent_path();
    return platform != nullptr && exists(folder / platform / library.filename())
               ? folder / "$PLATFORM" / library.filename()
               : library;
}

}  // namespace

std::string Setting::after(const std::string& earlier) const {
    if (way == Way::replace || earlier.empty()) return value;
    const bool is_there = (':' + earlier + ':').find(':' + value + ':') != std::string::npos;
    return way == Way::unless_set || is_there ? earlier : value + ':' + earlier;
}

Settings preload_settings(const format::Path& library) {
    using Way = Setting::Way;
    if (library.string().find_first_of(":;") != std::string::npos)
        throw Error(fmt::format("the loader cannot preload from {}, whose name has a colon or semicolon",
                                library.parent_path().string()),
                    "Move the installation.");
    // The loader splits LD_PRELOAD at spaces too.
    const bool has_space = library.string().find(' ') != std::string::npos;
    const format::Path preloaded = by_platform(library);
    Settings settings{{"LD_PRELOAD", has_space ? library.filename() : preloaded, Way::put_first},
                      // A program built with AddressSanitizer would refuse to start behind another library.
                      {"ASAN_OPTIONS", "verify_asan_link_order=0", Way::put_first},
                      // NVTX's headers load this tool.
                      {"NVTX_INJECTION64_PATH", preloaded, Way::unless_set}};
    if (has_space) settings.push_back({"LD_LIBRARY_PATH", preloaded.parent_path(), Way::put_first});
    if (const format::Path module = library.parent_path() / channel::cuda_module_file; exists(module))
        settings.push_back({channel::injection_variable, module, Way::unless_set});
    return settings;
}

Settings job_settings(const Installation& installation, const format::Job& job, std::optional<uint64_t> chosen_budget,
                      const format::Path& run, Entrant entrant) {
    const std::string launched = entrant.launched != 0 ? std::to_string(entrant.launched) : "";
    Settings settings = preload_settings(installation.library);
    settings.insert(settings.end(),
                    {{channel::run_variable, absolute(run)},
                     {channel::job_variable, collector::rendezvous_key(job, run)},
                     {channel::command_variable, installation.command},
                     {channel::budget_variable, chosen_budget ? std::to_string(*chosen_budget) : ""},
                     {channel::rate_variable, job.rate ? std::to_string(*job.rate) : ""},
                     {channel::counters_variable, fmt::format("{}", fmt::join(job.counters, ","))},
                     {channel::sample_on_variable, job.sample_on},
                     {channel::heap_variable, job.follows_heap ? "1" : ""},
                     {channel::without_variable, fmt::format("{}", fmt::join(job.without, ","))},
                     {channel::batch_job_variable, channel::batch_job() != nullptr ? channel::batch_job() : ""},
                     {channel::collector_variable, channel::no_collector},
                     {channel::launched_variable, launched},
                     {channel::summary_variable, entrant.awaits_summary ? launched : ""},
                     {unasked_variable, entrant.is_unasked ? "1" : ""}});
    for (const char* name : {channel::sampler_variable, channel::gpu_variable, channel::cupti_variable,
                             channel::nvml_variable, collector::time_limit_variable, "PARSCOPE_CLOCK"})
        if (const std::string value = value_of(name); !value.empty())
            settings.push_back({name, value, Setting::Way::unless_set});
    std::istringstream swept(value_of(swept_variable));
    for (std::string name; swept >> name;) settings.push_back({name, value_of(name), Setting::Way::unless_set, true});
    return settings;
}

void apply(const Settings& settings) {
    for (const Setting& setting : settings) {
        if (const std::string value = setting.after(value_of(setting.name)); value.empty()) {
            unsetenv(setting.name.c_str());
        } else {
            setenv(setting.name.c_str(), value.c_str(), 1);
        }
    }
}

std::string value_of(const std::string& variable) {
    const char* value = getenv(variable.c_str());
    return value != nullptr ? value : "";
}

}  // namespace parscope::launch
