// Reading how far a program has come from the log that it writes.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "error/descriptor.hpp"
#include "error/regex.hpp"
#include "store/format/messages.hpp"

namespace parscope::collector {

// The expression of --progress-match. Its first group is how much is done, and a second is the total.
class ProgressPattern {
public:
    struct Match {
        std::optional<double> done;  // nothing if the group is empty, in which case lines are counted
        std::optional<double> total;
    };

    // Throws if it is no such expression.
    explicit ProgressPattern(const std::string& text);

    std::optional<Match> match(std::string_view line) const;

private:
    Regex expression_;
    bool counts_lines_;
};

// A log that may appear late, and be cut short, written anew or replaced.
class ProgressLog {
public:
    struct State {
        bool is_open = false;
        uint64_t lines = 0;
        std::optional<double> done;
        std::optional<double> total;
    };

    // What was written before `job_started`, on the wall clock, is an earlier job's.
    ProgressLog(std::string path, ProgressPattern pattern, Nanoseconds job_started);

    // Reads what is new. A last line without its end may be half written, so it counts only if `is_last`.
    const State& read(bool is_last);

private:
    void open_anew();
    bool was_rewritten(const struct stat& status) const;
    void read_rest();
    void take_lines(std::string_view text);
    std::string bytes_at(off_t offset, size_t size) const;

    std::string path_;
    ProgressPattern pattern_;
    Nanoseconds job_started_;
    Descriptor file_;
    off_t offset_ = 0;
    std::string last_bytes_;          // before the offset
    Nanoseconds stale_modified_ = 0;  // while all that it holds is an earlier job's
    std::string line_;                // that has no end yet
    State state_;
};

}  // namespace parscope::collector
