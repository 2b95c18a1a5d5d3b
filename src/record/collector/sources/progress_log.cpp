#include "record/collector/sources/progress_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "error/error.hpp"
#include "record/clock/clock.hpp"

namespace parscope::collector {
namespace {

constexpr size_t max_line_size = 2000;
constexpr size_t chunk_bytes = size_t{1} << 20;
constexpr size_t compared_bytes = 256;

// Such as 1,200 and 1.5D+03. The beginning of 4,5 or of 00:04:10 is no number.
std::optional<double> number_spelled(std::string_view spelling) {
    std::string text(spelling);
    static const Regex grouped(R"(^\s*[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*$)");
    if (text.find(',') != std::string::npos && grouped.is_in(text)) std::erase(text, ',');
    std::ranges::replace_if(
        text, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');
    char* end = nullptr;
    const double number = strtod(text.c_str(), &end);
    const bool goes_on = (*end == ',' || *end == ':' || *end == '.') && isdigit(static_cast<uint8_t>(end[1])) != 0;
    return end != text.c_str() && !goes_on && std::isfinite(number) && number >= 0 ? std::optional(number)
                                                                                   : std::nullopt;
}

Nanoseconds modified(const struct stat& status) { return clock::nanoseconds(status.st_mtim); }

Regex compiled(const std::string& pattern) {
    constexpr size_t max_pattern_size = 1000;
    if (pattern.size() > max_pattern_size)
        throw Error(fmt::format("--progress-match is longer than {} characters", max_pattern_size));
    try {
        return Regex(pattern);
    } catch (const Error& error) {
        throw Error(fmt::format("--progress-match '{}' is not a regular expression: {}", pattern, error.what()));
    }
}

}  // namespace

ProgressPattern::ProgressPattern(const std::string& text)
    : expression_(compiled(text)), counts_lines_(text.find("()") != std::string::npos) {
    if (expression_.group_count() == 0)
        throw Error(fmt::format("--progress-match '{}' has no group", text),
                    "Put the number in parentheses, as in 'step ([0-9]+)', or add () to count the lines that match.");
}

std::optional<ProgressPattern::Match> ProgressPattern::match(std::string_view line) const {
    const std::optional<Regex::Groups> groups = expression_.search(line);
    if (!groups) return std::nullopt;
    if (groups->at(1) == "" && counts_lines_) return Match{};
    const auto number = [&](size_t group) {
        return group < groups->size() ? number_spelled((*groups)[group].value_or("")) : std::nullopt;
    };
    const Match found{number(1), number(2)};
    return found.done ? std::optional(found) : std::nullopt;
}

ProgressLog::ProgressLog(std::string path, ProgressPattern pattern, Nanoseconds job_started)
    : path_(std::move(path)), pattern_(std::move(pattern)), job_started_(job_started) {}

std::string ProgressLog::bytes_at(off_t offset, size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(pread(*file_, bytes.data(), size, offset), 0));
    return bytes;
}

// The file is opened each time, since only that makes NFS look at it again.
void ProgressLog::open_anew() {
    Descriptor opened(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    struct stat status {};
    struct stat earlier {};
    if (!opened || fstat(*opened, &status) != 0 || !S_ISREG(status.st_mode)) return;
    const bool is_same =
        file_ && fstat(*file_, &earlier) == 0 && earlier.st_ino == status.st_ino && earlier.st_dev == status.st_dev;
    if (file_ && !is_same) read_rest();
    file_ = std::move(opened);
    state_.is_open = true;
    if (is_same && !was_rewritten(status)) return;
    line_.clear();
    // A file's time comes from a coarser clock.
    const bool is_stale = !is_same && modified(status) < job_started_ - 10 * clock::millisecond;
    stale_modified_ = is_stale ? modified(status) : Nanoseconds(0);
    offset_ = is_stale ? status.st_size : 0;
    const off_t kept = std::min<off_t>(offset_, compared_bytes);
    last_bytes_ = bytes_at(offset_ - kept, kept);
}

// A job that is run again may well write the same.
bool ProgressLog::was_rewritten(const struct stat& status) const {
    return bytes_at(offset_ - std::ssize(last_bytes_), last_bytes_.size()) != last_bytes_ ||
           (stale_modified_ != 0 && status.st_size == offset_ && modified(status) != stale_modified_);
}

void ProgressLog::read_rest() {
    struct stat status {};
    if (!file_ || fstat(*file_, &status) != 0) return;
    while (offset_ < status.st_size) {
        const std::string chunk = bytes_at(offset_, std::min<size_t>(status.st_size - offset_, chunk_bytes));
        if (chunk.empty()) return;
        offset_ += std::ssize(chunk);
        stale_modified_ = 0;
        last_bytes_ += chunk.substr(chunk.size() - std::min(chunk.size(), compared_bytes));
        last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), compared_bytes));
        take_lines(chunk);
    }
}

// Only the latest number matters, so lines are tried from the last.
void ProgressLog::take_lines(std::string_view text) {
    std::vector<std::string_view> lines;
    std::string first;
    for (size_t start = 0; start <= text.size();) {
        const size_t end =
            std::find_if(text.begin() + start, text.end(), [](char byte) { return byte == '\n' || byte == '\r'; }) -
            text.begin();
        std::string_view line = text.substr(start, end - start);
        // A file that was cut short beneath its writer begins with zeros.
        line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
        line = line.substr(0, max_line_size + 1 - line_.size());
        if (end == text.size()) {
            line_ += line;
        } else if (!line_.empty()) {
            lines.emplace_back(first = std::exchange(line_, {}).append(line));
        } else if (!line.empty()) {
            lines.push_back(line);
        }
        start = end + 1;
    }
    state_.lines += lines.size();
    for (size_t i = lines.size(); i-- > 0;) {
        std::string_view line = lines[i];
        if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
        // Where a line was cut, so may a number have been.
        if (lines[i].size() > max_line_size) line = line.substr(0, line.find_last_not_of("0123456789.,eEdD+-") + 1);
        const std::optional<ProgressPattern::Match> found = pattern_.match(line);
        if (!found) continue;
        state_.done = found->done.value_or(state_.done.value_or(0) + 1);
        if (found->total) state_.total = found->total;
        if (found->done) return;
    }
}

const ProgressLog::State& ProgressLog::read(bool is_last) {
    open_anew();
    read_rest();
    if (is_last) take_lines("\n");
    return state_;
}

}  // namespace parscope::collector
