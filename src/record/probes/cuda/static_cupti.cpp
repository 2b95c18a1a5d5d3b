#include "record/probes/cuda/static_cupti.hpp"

#include <algorithm>
#include <cstring>

#include "record/probes/cuda/open_file.hpp"
#include "record/probes/cuda/recorder.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/memory.hpp"

namespace parscope::cuda {
namespace {

// From CUPTI's table of the names of its errors, which stripping leaves. With its zero, so that no message matches.
constexpr char cuptis_own_text[] = "CUPTI_ERROR_NOT_INITIALIZED";

// The lock of the loader's list guards this.
struct Search {
    uint64_t loads = 0;
    bool has_found = false;
};
constinit Search search;

// NVIDIA's libraries have hundreds of megabytes of constants, and no CUPTI.
bool is_known_to_have_none(const char* path) {
    constexpr std::string_view beginnings[] = {"libcuda.",    "libcudart.",   "libcublas", "libcudnn",   "libcufft",
                                               "libcusolver", "libcusparse",  "libcurand", "libnccl.",   "libnvidia-",
                                               "libnvrtc",    "libnvJitLink", "libnvperf", "libparscope"};
    const std::string_view name = file_name_in(path);
    return is_shared_cupti(path) || std::string_view(path).starts_with(private_copy_prefix) ||
           std::ranges::any_of(beginnings, [&](std::string_view beginning) { return name.starts_with(beginning); });
}

// CUPTI opens the driver, or is linked to it. An object that takes CUPTI's functions from elsewhere has none.
bool may_have_one(const runtime::LinkedObject& object) {
    bool reaches_driver = runtime::find_loaded([&](const dl_phdr_info& loaded) {
        return std::string_view(file_name_in(loaded.dlpi_name)).starts_with("libcuda.") &&
               object.needs(runtime::LinkedObject(loaded));
    });
    bool imports_cupti = false;
    object.for_each_import(false, [&](std::string_view name, void** /*word*/, bool /*is_for_calls_only*/) {
        reaches_driver |= name == "dlopen";
        imports_cupti |= name.starts_with("cupti") && !object.find(name);
    });
    return reaches_driver && !imports_cupti;
}

// Read, and not mapped, so that the program's resident size stays its own.
bool holds_text(const OpenFile& file, const Elf64_Shdr& section) {
    constexpr size_t step = size_t{1} << 17;
    constexpr size_t room = step + sizeof cuptis_own_text;
    void* const part = runtime::allocate(room);
    if (part == nullptr) return false;
    bool is_found = false;
    for (uint64_t done = 0; done < section.sh_size && !is_found; done += step) {
        const ssize_t size = pread(file.descriptor, part, std::min<uint64_t>(room, section.sh_size - done),
                                   static_cast<off_t>(section.sh_offset + done));
        if (size <= 0) break;
        is_found = memmem(part, size, cuptis_own_text, sizeof cuptis_own_text) != nullptr;
    }
    runtime::release(part, room);
    return is_found;
}

bool has_cupti_in(const char* path) {
    const OpenFile file(path);
    Elf64_Ehdr header{};
    Elf64_Shdr names{};
    if (!file.read(header, 0) || !file.read(names, header.e_shoff + header.e_shstrndx * sizeof names)) return false;
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section{};
        char name[sizeof ".rodata"];
        if (file.read(section, header.e_shoff + i * sizeof section) && section.sh_flags % 8 == SHF_ALLOC &&
            file.read(name, names.sh_offset + section.sh_name) && memcmp(name, ".rodata", sizeof name) == 0)
            return holds_text(file, section);
    }
    return false;
}

// New objects are the last in the list.
void search_new_objects(uint64_t loads) {
    const uint64_t added = loads - search.loads;
    search.loads = loads;
    uint64_t left = 0;
    runtime::find_loaded([&](const dl_phdr_info&) { return ++left == 0; });
    search.has_found = runtime::find_loaded([&](const dl_phdr_info& loaded) {
        const char* const path = *loaded.dlpi_name != '\0' ? loaded.dlpi_name : "/proc/self/exe";
        return left-- <= added && !is_known_to_have_none(path) && may_have_one(runtime::LinkedObject(loaded)) &&
               has_cupti_in(path);
    });
}

}  // namespace

bool has_static_cupti() {
    bool has_found = false;
    runtime::find_loaded([&](const dl_phdr_info& first) {
        if (!search.has_found && first.dlpi_adds != search.loads) search_new_objects(first.dlpi_adds);
        has_found = search.has_found;
        return true;
    });
    return has_found;
}

}  // namespace parscope::cuda
