// The formats that hold single events: OTF2 both ways, and Chrome's and Perfetto's traces.
#pragma once

#include <functional>

#include "analysis/spans.hpp"
#include "import/importer.hpp"
#include "store/model/run.hpp"

namespace parscope::interchange {

// What a span of the run is called.
using analysis::SpanName;

// What a writer needs of the analysis. `cli::trace_source` makes one.
struct TraceSource {
    const model::Run& run;
    std::function<bool(const model::Process&)> includes;

    // From a process's clock to the job's.
    std::function<Nanoseconds(const model::Process&, Nanoseconds)> aligned;
    std::function<SpanName(const model::Series&, uint32_t kind)> name_of;
};

// Each writes the run's range to `path`, which does not exist yet, and returns sentences that the user should be told,
// such as that the log was thinned. They throw if they cannot write, or the run has no events.
std::vector<std::string> write_otf2(const TraceSource& source, const std::filesystem::path& path);  // a folder
std::vector<std::string> write_chrome(const TraceSource& source, const std::filesystem::path& path);
std::vector<std::string> write_perfetto(const TraceSource& source, const std::filesystem::path& path);

extern const Importer otf2_importer;

}  // namespace parscope::interchange
