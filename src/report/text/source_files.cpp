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

// A line ends in LF, CR LF or CR, as it does for the C preprocessor. Fortran that is not preprocessed ignores CR.
std::vector<std::string> read_lines(const Path& path) {
    const bool ignores_cr = path.extension().string().starts_with(".f");
    std::ifstream file(path, std::ios::binary);
    std::string text(std::istreambuf_iterator<char>(file), {});
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    if (ignores_cr && text.find('\n') != std::string::npos) std::erase(text, '\r');
    std::vector<std::string> lines;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
        std::string line = text.substr(start, end - start);
        start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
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
