#include "record/probes/mpi/python_binding.hpp"

#include <strings.h>

#include <algorithm>
#include <cstring>

#include "record/probes/mpi/origin.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/unwind/placement.hpp"
#include "schema/python.hpp"

namespace parscope::mpi {
namespace {

using runtime::CodeAddress;

std::string_view path_of(CodeAddress address) {
    const runtime::Module* module = runtime::module_by_id(module_of(address));
    return module != nullptr ? module->path : "";
}

bool is_mpi4py(CodeAddress address) { return path_of(address).find(schema::mpi4py_file) != std::string_view::npos; }

// Calls `look(frames)` for those from `caller` outwards that lie before the interpreter's, if those are reached.
template <class Look>
void look_at_binding(CodeAddress caller, Look look) {
    runtime::on_own_stack([&] {
        CodeAddress frames[32];
        const CodeAddress* const end = frames + runtime::unwind_here(runtime::current_thread->stack, frames,
                                                                     std::size(frames), runtime::is_interpreters)
                                                    .frames;
        const CodeAddress* const first = std::find(std::cbegin(frames), end, caller);
        if (first != end) look(std::span(first, runtime::is_interpreters(end[-1]) ? end - 1 : end));
    });
}

// CPython's PyMethodDef, by which an extension lists its methods.
struct MethodEntry {
    uintptr_t name;
    uintptr_t function;
    uint32_t flags;
};

// A binding is mostly stripped, but its data holds each method's name beside its function.
std::string_view method_at(const dl_phdr_info& binding, uintptr_t function) {
    constexpr uint32_t max_flags = 0x3ff;
    const std::span segments(binding.dlpi_phdr, binding.dlpi_phnum);
    const auto name_at = [&](uintptr_t address) {
        for (const Elf64_Phdr& segment : segments) {
            const uintptr_t offset = address - binding.dlpi_addr - segment.p_vaddr;
            if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0 || offset >= segment.p_filesz) continue;
            const auto* const name = reinterpret_cast<const char*>(address);
            return std::string_view(name, strnlen(name, segment.p_filesz - offset));
        }
        return std::string_view();
    };
    const auto is_letter = [](char each) { return each == '_' || static_cast<unsigned>((each | 32) - 'a') < 26; };
    for (const Elf64_Phdr& segment : segments) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
        const uintptr_t start = binding.dlpi_addr + segment.p_vaddr;
        for (uintptr_t at = (start + 7) / 8 * 8; at + sizeof(MethodEntry) <= start + segment.p_filesz; at += 8) {
            const auto& entry = *reinterpret_cast<const MethodEntry*>(at);
            if (entry.function != function || entry.flags == 0 || entry.flags > max_flags) continue;
            const std::string_view name = name_at(entry.name);
            if (!name.empty() && std::ranges::all_of(name, is_letter)) return name;
        }
    }
    return {};
}

std::string_view outermost_method(std::span<const CodeAddress> frames) {
    std::string_view method;
    runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const auto address_of = [&](CodeAddress frame) {
            return loaded.dlpi_addr + (frame & ((uint64_t{1} << runtime::module_shift) - 1));
        };
        if (std::string_view(loaded.dlpi_name).find(schema::mpi4py_file) == std::string_view::npos) return false;
        for (size_t i = frames.size(); i-- > 0 && method.empty();) {
            const uintptr_t address = address_of(frames[i]);
            const runtime::Placement placement = runtime::placement_of(address);
            if (placement.locate(address) == frames[i])
                method = method_at(loaded, runtime::between_entries(placement.table, address).low);
        }
        return !method.empty();
    });
    return method;
}

}  // namespace

// An installed extension is one too where it does little but call MPI, as GPAW's communicators do.
bool is_python_binding(CodeAddress caller) {
    constexpr size_t max_thin_frames = 2;
    if (!runtime::has_python()) return false;
    bool is_binding = is_mpi4py(caller);
    if (!is_binding && schema::is_installed_package(path_of(caller)))
        look_at_binding(caller, [&](auto frames) { is_binding = frames.size() <= max_thin_frames; });
    return is_binding;
}

MethodName method_behind(const Function& function, CodeAddress caller) {
    using schema::Role;
    MethodName name{};
    const std::string_view called = function.name();
    if ((function.role != Role::point_to_point && function.role != Role::collective && function.role != Role::poll) ||
        called.starts_with("MPI_Win_") || called.starts_with("MPI_File_") || !is_mpi4py(caller))
        return name;
    look_at_binding(caller, [&](auto frames) {
        const std::string_view method = outermost_method(frames);
        const auto begins = [&](const char* start) { return strncasecmp(method.data(), start, strlen(start)) == 0; };
        if (method.empty()) return;
        const std::string_view object =
            std::ranges::any_of(std::array{"wait", "test", "start", "cancel", "get_status"}, begins) ? "request."
                                                                                                     : "comm.";
        if (object.size() + method.size() < name.size())
            std::ranges::copy(method, std::ranges::copy(object, name.data()).out);
    });
    return name;
}

}  // namespace parscope::mpi
