// Marks the processes that were built for CUDA, so that the run can say why it has nothing of their GPUs. Without a
// driver, nothing in the process hears of CUDA.
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "error/descriptor.hpp"
#include "record/collector/sources/source.hpp"
#include "schema/gpu.hpp"
#include "schema/system.hpp"

namespace parscope::collector {
namespace {

using schema::Loss;

// By the section in which nvcc puts the kernels.
bool has_kernels(const std::string& path) {
    constexpr size_t max_names_bytes = 1U << 16;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const auto read_at = [&](void* into, size_t size, uint64_t offset) {
        return pread(*file, into, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
    };
    Elf64_Ehdr header{};
    Elf64_Shdr section{};
    if (!read_at(&header, sizeof header, 0) || header.e_shentsize != sizeof section ||
        !read_at(&section, sizeof section, header.e_shoff + header.e_shstrndx * sizeof section))
        return false;
    std::string names(std::min<size_t>(section.sh_size, max_names_bytes), '\0');
    return read_at(names.data(), names.size(), section.sh_offset) &&
           names.find(".nvFatBinSegment") != std::string::npos;
}

// What holds unless the module says otherwise.
Loss expected_obstacle() {
#ifdef PARSCOPE_HAS_CUDA
    for (const char* sign : {"/proc/driver/nvidia/version", "/dev/nvidiactl", "/dev/dxg"})
        if (access(sign, F_OK) == 0) return Loss::gpu_not_started;
    return Loss::gpu_no_driver;
#else
    return Loss::gpu_not_built;
#endif
}

class CudaProgramsSource : public Source {
public:
    void take(const Snapshot& snapshot) override {
        for (const ProcessView& process : snapshot.processes) on_process_end(process);
    }

    void on_process_end(const ProcessView& process) override {
        std::string paths;  // the program's first
        std::string later_paths;
        for (const auto& loaded : process.metrics.all<schema::Loaded>())
            paths = (loaded->has_program != 0 ? "" : paths).append(loaded.paths);
        for (const auto& loaded : process.metrics.all<schema::LoadedLater>()) later_paths += loaded.paths;
        if (!is_for_cuda(paths) && later_paths.find("/libcublas.") == std::string::npos) return;
        if (!obstacle_) obstacle_ = expected_obstacle();
        process.metrics.series<schema::GpuState>({.state = std::string(schema::gpu_state_for(obstacle_))});
    }

private:
    // CUDA's runtime alone is no sign, since an MPI that can use it brings it into every program.
    bool is_for_cuda(const std::string& paths) {
        if (paths.find("/libcublas.") != std::string::npos) return true;
        const bool has_runtime = paths.find("/libcuda") != std::string::npos;
        for (size_t start = 0, end = 0; (end = paths.find('\n', start)) != std::string::npos; start = end + 1) {
            const std::string path = paths.substr(start, end - start);
            const auto is_named = [&](const char* name) { return path.substr(path.rfind('/') + 1).starts_with(name); };
            if (std::ranges::any_of(std::array{"libmp", "libuc", "libyaksa", "libnccl", "libhcoll"}, is_named))
                continue;
            const auto [known, is_new] = files_.try_emplace(path);
            if (is_new) known->second = has_kernels(path);
            if (known->second || !has_runtime) return known->second;
        }
        return false;
    }

    std::map<std::string, bool> files_;
    std::optional<Loss> obstacle_;
};

}  // namespace

std::unique_ptr<Source> cuda_programs_source(const format::Job& /*job*/) {
    return std::make_unique<CudaProgramsSource>();
}

}  // namespace parscope::collector
