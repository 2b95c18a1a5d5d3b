#include "record/collector/container.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace parscope::collector {
namespace {

using Identity = std::optional<std::pair<dev_t, ino_t>>;

Identity identity_of(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? Identity({status.st_dev, status.st_ino}) : std::nullopt;
}

bool differs(int pid, const char* link, const Identity& own) {
    const Identity its = identity_of(fmt::format("/proc/{}/{}", pid, link));
    return its && own && its != own;
}

}  // namespace

std::optional<Container> Container::of(int pid) {
    static const Identity own_mounts = identity_of("/proc/self/ns/mnt");
    static const Identity own_root = identity_of("/proc/self/root");
    if (!differs(pid, "ns/mnt", own_mounts) && !differs(pid, "root", own_root)) return std::nullopt;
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
