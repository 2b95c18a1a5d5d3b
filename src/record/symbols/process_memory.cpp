#include "record/symbols/process_memory.hpp"

#include <fmt/format.h>
#include <sys/uio.h>

#include <cstring>
#include <fstream>
#include <sstream>

namespace parscope::symbols {
namespace {

// The thread may be stopped while we copy, and Fortran's arrays make stacks of any size.
constexpr uint64_t max_copy = 512 << 10;
// A function may keep saved registers this far below the stack pointer.
constexpr uint64_t red_zone = 128;

}  // namespace

size_t read_memory(pid_t tid, uint64_t address, void* to, size_t size) {
    const iovec ours{to, size};
    const iovec theirs{reinterpret_cast<void*>(address), size};
    return std::max<ssize_t>(0, process_vm_readv(tid, &ours, 1, &theirs, 1, 0));
}

Mappings read_mappings(pid_t tid) {
    constexpr std::string_view deleted_mark = " (deleted)";
    std::vector<Range<MappedFile>> mappings;
    std::ifstream maps(fmt::format("/proc/{}/maps", tid));
    std::istringstream fields;
    for (std::string line, rights, unused; std::getline(maps, line);) {
        fields.clear();
        fields.str(line);
        Range<MappedFile> mapping;
        MappedFile& file = mapping.value;
        char dash = 0;
        fields >> std::hex >> mapping.start >> dash >> mapping.end >> rights >> file.offset >> unused;
        if (!(fields >> std::dec >> file.inode)) continue;
        std::getline(fields >> std::ws, file.path);
        file.is_executable = rights.find('x') != std::string::npos;
        file.deleted = file.path.ends_with(deleted_mark);
        if (file.deleted) file.path.resize(file.path.size() - deleted_mark.size());
        mappings.push_back(std::move(mapping));
    }
    return Mappings(std::move(mappings));
}

StackCopy::StackCopy(pid_t tid, uint64_t top, const Mappings& mappings) : tid_(tid), start_(top - red_zone) {
    uint64_t size = max_copy;
    if (const auto* stack = mappings.find(top)) {
        start_ = std::max(start_, stack->start);
        size = std::min(size, stack->end - start_);
    }
    bytes_.resize(size);
    bytes_.resize(read_memory(tid, start_, bytes_.data(), size));
}

std::optional<uint64_t> StackCopy::word_at(uint64_t address) const {
    uint64_t word = 0;
    if (address >= start_ && bytes_.size() >= sizeof word && address - start_ <= bytes_.size() - sizeof word) {
        std::memcpy(&word, &bytes_[address - start_], sizeof word);
    } else if (read_memory(tid_, address, &word, sizeof word) != sizeof word) {
        return std::nullopt;
    }
    return word;
}

}  // namespace parscope::symbols
