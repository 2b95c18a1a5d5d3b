#include "record/launch/progress.hpp"

#include <fmt/core.h>

#include <csignal>

#include "error/error.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/collector/sources/progress_limit.hpp"
#include "record/collector/sources/progress_log.hpp"
#include "record/launch/stalls.hpp"

namespace parscope::launch {

void check_progress(const Request& request) {
    const char* limit = getenv(collector::time_limit_variable);
    if (limit != nullptr && *limit != '\0' && !collector::seconds_in(limit))
        throw Error(fmt::format("{} is '{}', which is no length of time", collector::time_limit_variable, limit),
                    "Give seconds, or [DAYS-]HOURS:MINUTES:SECONDS.");
    if (request.progress_file.empty() && request.progress_match.empty()) return;
    if (request.progress_file.empty() || request.progress_match.empty())
        throw Error(fmt::format("reading progress from a log needs {}",
                                request.progress_file.empty() ? "--progress-file" : "--progress-match"),
                    "For example: --progress-file out.log --progress-match 'step ([0-9]+)' --progress-total 5000");
    collector::ProgressPattern{request.progress_match};  // NOLINT(bugprone-unused-raii): it throws
    // The log and its folder need not be there yet.
    std::error_code ignored;
    const std::filesystem::file_status file = std::filesystem::status(request.progress_file, ignored);
    if (exists(file) && !is_regular_file(file))
        throw Error(fmt::format("--progress-file {} is no regular file", request.progress_file),
                    "For a program that only prints, send its output to a file, and name that.");
    if (exists(file) && access(request.progress_file.c_str(), R_OK) != 0)
        throw system_error("cannot read --progress-file " + request.progress_file);
}

Errand relay_warning(const format::Path& run) {
    if (!collector::may_have_time_limit()) return {};
    return [file = run / collector::warning_file, text = std::make_shared<std::future<std::string>>()] {
        if (!text->valid()) *text = in_background([file] { return collector::text_of(file); });
        if (text->wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) return false;
        const std::string warning = text->get();
        if (!warning.ends_with('\n')) return false;
        const auto users_action = signal(SIGPIPE, SIG_IGN);
        fputs(warning.c_str(), stderr);
        signal(SIGPIPE, users_action);
        return true;
    };
}

}  // namespace parscope::launch
