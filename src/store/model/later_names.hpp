// Names and lines that the reader finds, and that the run's nodes had no time or no debug files for.
#pragma once

#include <mutex>

#include "store/model/run.hpp"

namespace parscope::symbols {
class Names;
}

namespace parscope::model {

// A run's binaries on the reader's machine. Each is read once, since a live view reads its run again and again.
class BinariesHere {
public:
    BinariesHere();

    // For as long as this lives.
    symbols::Names& names_of(const format::Binary& binary) const;

private:
    std::unique_lock<std::mutex> lock_;
};

// For the locations that no collector has named, from those of their binaries that are here as they were.
void add_missing_names(Code& code);

// From debug files. Returns the binaries that have gained any.
std::vector<uint32_t> add_later_names(Code& code);

// Something on the reader's machine that those two ask for.
struct NameSource {
    enum Kind : uint8_t { binary, debug_file_for_lines, debug_file_for_names };

    Kind kind = binary;
    std::string path;  // these two are the binary's
    std::string build_id;
    auto operator<=>(const NameSource&) const = default;
};

std::vector<NameSource> name_sources_of(const Run& run);

// It differs once that has come, gone or changed. A process looks only once.
std::string state_of(const NameSource& source);

}  // namespace parscope::model
