#include "analysis/gpu/sites.hpp"

#include "analysis/code/python.hpp"
#include "analysis/table/format.hpp"
#include "schema/gpu.hpp"

namespace parscope::analysis {
namespace {

std::string_view without_template(std::string_view name) { return name.substr(0, name.find('<')); }

// NVIDIA's libraries may be linked into the program. nvcc also puts two functions before each launch, and names the
// outer one as the kernel.
bool is_cudas(std::string_view function, std::string_view called, std::string_view kernel) {
    const std::string_view name = without_template(function);
    return table::starts_with_any(name,
                                  {"libcudart_static", "cudart::", "__cuda", "libcublas", "cublas", "cudaLaunch"}) ||
           name.find("_device_stub_") != std::string_view::npos ||
           (name.starts_with(called) && (name.size() == called.size() || name[called.size()] == '_')) ||
           name == without_template(kernel);
}

// These launch and allocate on the program's behalf.
bool is_go_between(std::string_view function, std::string_view module) {
    return table::starts_with_any(function, {"std::", "thrust::", "cub::", "Kokkos::", "RAJA::", "camp::"}) ||
           table::starts_with_any(
               module, {"libacc", "libnvomp", "libgomp", "libomptarget", "libcudafor", "libcudadevice", "libparscope"});
}

}  // namespace

GpuSites::GpuSites(const model::Code& code, const model::Process& process) : code_(code) {
    for (const auto& kernel : process.metrics<schema::Kernel>()) kernels_.emplace(kernel.parent, kernel.name);
}

const model::Place* GpuSites::of(const model::Series& series) const {
    const auto* call =
        series.is<schema::GpuCall>() ? series.as<schema::GpuCall>() : series.parent_as<schema::GpuCall>();
    if (call == nullptr) return nullptr;
    std::string_view kernel;
    if (const auto launched = kernels_.find(call); launched != kernels_.end()) kernel = launched->second;
    if (const auto* own = series.as<schema::Kernel>()) kernel = own->name;
    // What a package such as PyTorch or CuPy launches belongs to the user's line that called it.
    const model::Place* in_python = nullptr;
    for (const model::Series* frame = call; frame != nullptr && in_python == nullptr; frame = frame->parent)
        if (const model::Place& place = code_.locations[frame->location].places.front();
            is_users_python(code_, place.function))
            in_python = &place;
    const model::Place* outside_cuda = nullptr;
    for (const model::Series* frame = call; frame != nullptr && frame->location != 0; frame = frame->parent) {
        const model::Location& location = code_.locations[frame->location];
        for (const model::Place& place : location.places) {
            const std::string& function = code_.name_of(place.function);
            const bool is_inlined_wrapper = code_.files[place.file].ends_with("/cuda_runtime.h");
            if (outside_cuda == nullptr && (is_inlined_wrapper || is_cudas(function, call->function, kernel))) continue;
            if (outside_cuda == nullptr) outside_cuda = &place;
            if (in_python != nullptr && (is_in_python_package(code_, place.function) ||
                                         code_.module_name(location.binary).starts_with("libffi")))
                return in_python;
            if (!is_go_between(function, code_.module_name(location.binary))) return &place;
        }
    }
    return outside_cuda;
}

}  // namespace parscope::analysis
