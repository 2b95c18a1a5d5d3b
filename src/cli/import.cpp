// `parscope import`.
#include "cli/options.hpp"
#include "error/error.hpp"
#include "import/importer.hpp"
#include "report/text/stored_summary.hpp"
#include "store/format/names.hpp"

namespace parscope::cli {
namespace {

// In the current folder, and named as `parscope run` would.
format::Path free_name_for(const format::Path& recording) {
    std::error_code error;
    format::Path path = absolute(recording, error).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    const std::string name = format::run_name_from(path.stem(), "imported");
    for (int number = 1;; number++) {
        format::Path folder = format::numbered_run(name, number);
        if (!exists(symlink_status(folder, error))) return folder;
    }
}

}  // namespace

int import_run(const Words& words) {
    Options options(
        "parscope import PATH... [-o RUN]",
        "Makes a run from another tool's recording: OTF2, gprof's (the program, then its gmon files), CLOG2, "
        "PerfSuite's XML or a trace of LAM/MPI. The format is told from the content.");
    std::optional<std::string> output;
    bool is_quiet = false;
    options.value("-o,--output", "RUN", output, "The run's folder, which must not exist. By default NAME.parscope");
    options.details("It is made in the current folder and named for the first path. It appears whole or not at all.");
    options.flag("-q,--quiet", is_quiet, "Print no summary");
    options.details("That spares reading the whole run again.");
    const std::optional<Words> given = options.parse(words);
    if (!given) return 0;
    if (given->empty()) throw Error("there is nothing to import", "Name a recording: parscope import traces.otf2");
    const std::vector<format::Path> paths(given->begin(), given->end());
    const format::Path folder = output ? format::Path(*output) : free_name_for(paths.front());
    using namespace importing;
    import_recording(std::array{otf2_importer, gprof_importer, clog2_importer, perfsuite_importer, lam_importer}, paths,
                     folder);
    if (is_quiet) return 0;
    const model::RunFiles files(folder);
    const model::Run run = model::load_run(folder);
    const analysis::Analysis analysis(run);
    const text::Summary summary = text::summary_of({analysis});
    print(fitted(summary.screen, folder, table::Style::of(STDOUT_FILENO)));
    store_summary(analysis, files, summary);
    return 0;
}

}  // namespace parscope::cli
