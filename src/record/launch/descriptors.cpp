#include "record/launch/descriptors.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "record/collector/isolation.hpp"

namespace parscope::launch {
namespace {

// A standard descriptor's number must not go to another file.
void let_go_of(int descriptor) {
    const Descriptor nothing(descriptor <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1);
    nothing ? dup2(*nothing, descriptor) : close(descriptor);
}

// If its descriptors cannot be seen, or it is about to end, it is taken to.
bool holds_error_pipe(pid_t pid) {
    struct stat pipe {};
    fstat(STDERR_FILENO, &pipe);
    const auto is_pipe = [&](const std::filesystem::path& link) {
        struct stat file {};
        return stat(link.c_str(), &file) == 0 ? file.st_dev == pipe.st_dev && file.st_ino == pipe.st_ino
                                              : errno != ENOENT;
    };
    const std::filesystem::path process = fmt::format("/proc/{}", pid);
    if (is_pipe(process / "fd/2")) return true;
    std::error_code error;
    for (std::filesystem::directory_iterator link(process / "fd", error), end; !error && link != end;
         link.increment(error))
        if (is_pipe(*link)) return true;
    return error || !exists(process / "cwd", error);
}

}  // namespace

void close_inherited_streams() {
    for (const int descriptor : collector::open_descriptors()) {
        // One that would close on `exec` is parscope's own.
        struct stat status {};
        if (descriptor != STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0 && fstat(descriptor, &status) == 0 &&
            !S_ISREG(status.st_mode))
            let_go_of(descriptor);
    }
}

ErrorPipe::ErrorPipe() {
    struct stat status {};
    if (fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) && access("/proc/self/fd/2", W_OK) == 0)
        name_ = Descriptor(open("/proc/self/fd/2", O_PATH | O_CLOEXEC));
}

ErrorPipe::~ErrorPipe() {
    if (!has_let_go_) return;
    const Descriptor pipe(open(fmt::format("/proc/self/fd/{}", *name_).c_str(), O_WRONLY | O_NONBLOCK));
    if (pipe && fcntl(*pipe, F_SETFL, 0) == 0) dup2(*pipe, STDERR_FILENO);
}

void ErrorPipe::follow(pid_t command) {
    if (!is_held()) return;
    const bool is_closed = !holds_error_pipe(command);
    has_let_go_ = std::exchange(was_closed_, is_closed) && is_closed;
    if (has_let_go_) let_go_of(STDERR_FILENO);
}

}  // namespace parscope::launch
