// Another process's address space: what is mapped where, and its contents.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "record/symbols/range_index.hpp"

namespace parscope::symbols {

struct MappedFile {
    std::string path;  // empty for anonymous memory
    uint64_t offset = 0;
    uint64_t inode = 0;
    bool deleted = false;  // so that the path names another file, or none
    bool is_executable = false;
};

using Mappings = RangeIndex<MappedFile>;

// Asked of a thread, because a process whose main thread has ended shows none.
Mappings read_mappings(pid_t tid);

// Returns how much could be read.
size_t read_memory(pid_t tid, uint64_t address, void* to, size_t size);

// A copy of the top of a thread's stack, taken at one moment.
class StackCopy {
public:
    StackCopy() = default;
    StackCopy(pid_t tid, uint64_t top, const Mappings& mappings);

    // Beyond the copy it reads the running thread, whose outer frames seldom change.
    std::optional<uint64_t> word_at(uint64_t address) const;

private:
    pid_t tid_ = 0;
    uint64_t start_ = 0;
    std::vector<char> bytes_;
};

}  // namespace parscope::symbols
