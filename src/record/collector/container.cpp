#include "record/collector/container.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace parscope::collector {
namespace {

bool differs_from_own(int pid, const char* link) {
    struct stat its {};
    struct stat own {};
    return stat(fmt::format("/proc/{}/{}", pid, link).c_str(), &its) == 0 &&
           stat(fmt::format("/proc/self/{}", link).c_str(), &own) == 0 &&
           (its.st_dev != own.st_dev || its.st_ino != own.st_ino);
}

}  // namespace

std::optional<Container> Container::of(int pid) {
    if (!differs_from_own(pid, "ns/mnt") && !differs_from_own(pid, "root")) return std::nullopt;
    Container container;
    container.mounts_ = Descriptor(open(fmt::format("/proc/{}/ns/mnt", pid).c_str(), O_RDONLY | O_CLOEXEC));
    container.root_ = Descriptor(open(fmt::format("/proc/{}/root", pid).c_str(), O_PATH | O_CLOEXEC));
    return container;
}

Descriptor Container::find(const std::string& path) const {
    constexpr long openat2_call = 437;  // on every architecture, from Linux 5.6
    constexpr uint64_t resolve_in_root = 0x10;
    const uint64_t how[] = {O_PATH | O_CLOEXEC, 0, resolve_in_root};
    Descriptor file(static_cast<int>(syscall(openat2_call, *root_, path.c_str(), how, sizeof how)));
    return file ? std::move(file) : Descriptor(openat(*root_, ('.' + path).c_str(), O_PATH | O_CLOEXEC));
}

std::string path_of(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", *file); }

}  // namespace parscope::collector
