#include "record/symbols/debug_file.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "record/symbols/debuginfod.hpp"

namespace parscope::symbols {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> debug_roots() {
    std::vector<fs::path> roots;
    const char* setting = std::getenv("PARSCOPE_DEBUG_PATH");
    std::istringstream list(setting == nullptr ? "" : setting);
    for (std::string root; std::getline(list, root, ':');)
        if (!root.empty()) roots.emplace_back(root);
    roots.emplace_back("/usr/lib/debug");
    return roots;
}

std::vector<fs::path> paths_by_build_id(std::string_view build_id) {
    std::vector<fs::path> paths;
    if (build_id.size() < 2) return paths;
    std::string hex;
    for (const char byte : build_id) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    for (const fs::path& root : debug_roots())
        paths.push_back(root / ".build-id" / hex.substr(0, 2) / (hex.substr(2) + ".debug"));
    return paths;
}

fs::path real_folder(const fs::path& file) {
    std::error_code error;
    const fs::path real = fs::canonical(file, error);
    return (error ? file : real).parent_path();
}

std::vector<fs::path> paths_by_link(const fs::path& binary, const char* link) {
    std::vector<fs::path> folders{binary.parent_path()};
    if (fs::path real = real_folder(binary); real != folders.front()) folders.push_back(std::move(real));
    std::vector<fs::path> paths;
    for (const fs::path& folder : folders) {
        paths.push_back(folder / link);
        paths.push_back(folder / ".debug" / link);
        for (const fs::path& root : debug_roots()) paths.push_back(root / folder.relative_path() / link);
    }
    for (const fs::path& root : debug_roots()) paths.push_back(root / link);
    return paths;
}

}  // namespace

bool has_debug_info(const ElfFile& file) { return file.section(".debug_info") || file.section(".zdebug_info"); }

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path) {
    std::vector<fs::path> candidates = paths_by_build_id(binary.build_id());
    GElf_Word crc = 0;
    const char* link = binary.section(".gnu_debuglink") ? dwelf_elf_gnu_debuglink(binary.elf(), &crc) : nullptr;
    if (link != nullptr)
        for (fs::path& candidate : paths_by_link(path, link)) candidates.push_back(std::move(candidate));

    for (const fs::path& candidate : candidates) {
        std::unique_ptr<ElfFile> file = ElfFile::open(candidate);
        // A link may have the binary's own name, so a candidate has to add something.
        if (!file || !(has_debug_info(*file) || (file->section(".symtab") && !binary.section(".symtab")))) continue;
        const bool both_have_ids = !binary.build_id().empty() && !file->build_id().empty();
        if (both_have_ids ? file->build_id() == binary.build_id() : link != nullptr && file->crc() == crc) return file;
    }
    return nullptr;
}

std::unique_ptr<ElfFile> find_by_build_id(std::string_view build_id) {
    for (const fs::path& candidate : paths_by_build_id(build_id))
        if (auto file = ElfFile::open(candidate); file && file->build_id() == build_id) return file;
    return nullptr;
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, Dwarf* dwarf) {
    const char* link = nullptr;
    const void* bytes = nullptr;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes);
    if (size <= 0) return nullptr;
    const std::string_view build_id(static_cast<const char*>(bytes), size);
    std::vector<fs::path> candidates = paths_by_build_id(build_id);
    candidates.push_back(real_folder(file.path()) / link);
    for (const fs::path& root : debug_roots())
        candidates.push_back(root / fs::path(link).lexically_relative("/usr/lib/debug"));
    for (const fs::path& candidate : candidates)
        if (auto shared = ElfFile::open(candidate); shared && shared->build_id() == build_id) return shared;
    std::unique_ptr<ElfFile> fetched = ElfFile::open(download_debug_file(std::string(build_id)));
    return fetched && fetched->build_id() == build_id ? std::move(fetched) : nullptr;
}

}  // namespace parscope::symbols
