// Files of results that lie in a run's folder. Each bears a seal, and is read only if it is whole and the seal is the
// one that is asked for.
#pragma once

#include "store/model/run.hpp"

namespace parscope::model {

// It changes when the run grows, is cut, gains names, or is read for another range, but not when it is copied.
std::string fingerprint_of(const Run& run);

// It changes whenever a log is written or replaced.
std::string file_times_of(const Run& run);

// The files in a run's folder, but for hidden ones and the stored summary.
class RunFiles {
public:
    static constexpr const char* summary_name = "summary";

    explicit RunFiles(format::Path run);

    // It changes when one comes, goes or is written, and may when they are copied.
    std::string stamp() const;

    // It changes only with what they hold, and takes reading them all. Empty if one cannot be read.
    std::string checksum() const;

    uint64_t bytes() const;

private:
    struct File {
        std::string name;
        uint64_t bytes = 0;
        int64_t modified_ns = 0;
    };

    format::Path run_;
    std::vector<File> files_;  // by name
};

// At once or not at all. False, with `errno` set, on failure.
bool write_sealed(const format::Path& path, std::string_view seal, std::string_view content);

// How much of a file's seal is given.
enum class Seal : uint8_t { whole, beginning };

std::optional<std::string> read_sealed(const format::Path& path, std::string_view seal, Seal given = Seal::whole);

}  // namespace parscope::model
