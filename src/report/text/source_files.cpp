#include "report/text/source_files.hpp"

#include <fstream>

#include "analysis/table/format.hpp"

namespace parscope::text {
namespace {

using format::Path;

constexpr uintmax_t largest_source = 64 << 20;

// Where it was compiled, or else under the current folder or the job's, with as much of its path as is there.
std::optional<Path> find_source(const Path& file, const Path& job_folder) {
    std::error_code error;
    if (file.is_absolute() && is_regular_file(file, error)) return file;
    for (std::string rest = file.relative_path();; rest.erase(0, rest.find('/') + 1)) {
        for (const Path& candidate : {Path(rest), job_folder / rest})
            if (is_regular_file(candidate, error)) return candidate;
        if (rest.find('/') == std::string::npos) return std::nullopt;
    }
}

std::vector<std::string> read_lines(const Path& path) {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (lines.empty() && line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);
        if (line.ends_with('\r')) line.pop_back();
        for (size_t tab = 0; (tab = line.find('\t', tab)) != std::string::npos;) line.replace(tab, 1, 4 - tab % 4, ' ');
        lines.push_back(table::printable(line));
    }
    return lines;
}

}  // namespace

Source read_source(const model::Run& run, const std::string& file) {
    const std::optional<Path> found = find_source(file, run.job.directory);
    std::error_code error;
    if (!found || file_size(*found, error) > largest_source) return {};
    return {read_lines(*found), std::chrono::file_clock::to_sys(last_write_time(*found, error)).time_since_epoch() >
                                    std::chrono::nanoseconds(run.job.started_ns)};
}

}  // namespace parscope::text
