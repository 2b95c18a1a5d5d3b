// A descriptor that is open only for a moment, to read the parts of an ELF file.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>

namespace parscope::cuda {

struct OpenFile {
    explicit OpenFile(int owned) : descriptor(owned) {}
    explicit OpenFile(const char* path) : descriptor(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile() {
        if (descriptor >= 0) close(descriptor);
    }

    template <class Part>
    bool read(Part& part, uint64_t offset) const {
        return pread(descriptor, &part, sizeof part, static_cast<off_t>(offset)) == sizeof part;
    }

    const int descriptor;
};

}  // namespace parscope::cuda
