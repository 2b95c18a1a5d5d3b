#include "error/replace.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace parscope {

bool pwrite_all(int file, std::string_view bytes, uint64_t offset) {
    while (!bytes.empty()) {
        const ssize_t size = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (size < 0 && errno == EINTR) continue;
        if (size <= 0) return false;
        bytes.remove_prefix(size);
        offset += size;
    }
    return true;
}

bool replace_atomically(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
    const std::string draft = path.string() + '.' + std::to_string(getpid()) + ".new";
    const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    if (file < 0) return false;
    const bool written = pwrite_all(file, bytes, 0);
    if (close(file) == 0 && written && rename(draft.c_str(), path.c_str()) == 0) return true;
    const int error = errno;
    unlink(draft.c_str());
    errno = error;
    return false;
}

}  // namespace parscope
