#include "launch/program.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <cstring>

#include "error/descriptor.hpp"
#include "error/error.hpp"

namespace parscope::launch {
namespace {

using Path = std::filesystem::path;

constexpr int not_executable = 126;
constexpr int not_found = 127;

std::vector<Path> search_path() {
    const char* variable = getenv("PATH");
    const std::string folders = variable != nullptr ? variable : "/bin:/usr/bin";
    std::vector<Path> found;
    for (size_t begin = 0, end = 0; begin <= folders.size(); begin = end + 1) {
        end = std::min(folders.find(':', begin), folders.size());
        found.emplace_back(end == begin ? "." : folders.substr(begin, end - begin));
    }
    return found;
}

bool is_executable(const Path& path) {
    std::error_code error;
    return is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

std::string similar_program(const Path& name) {
    std::vector<std::string> names;
    for (const Path& folder : name.has_parent_path() ? std::vector{name.parent_path()} : search_path()) {
        std::error_code error;
        for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
             entry.increment(error))
            names.push_back(entry->path().filename());
    }
    const std::string nearest = nearest_name(name.filename().string(), names);
    const Path similar = name.parent_path() / nearest;
    return !nearest.empty() && find_program(similar, false) ? similar.string() : "";
}

bool gains_privileges(const Path& program) {
    struct stat status {};
    struct statvfs system {};
    if (stat(program.c_str(), &status) != 0 ||
        (statvfs(program.c_str(), &system) == 0 && (system.f_flag & ST_NOSUID) != 0))
        return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && (status.st_mode & S_IXGRP) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

bool has_interpreter(int file, const Elf64_Ehdr& header) {
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment{};
        const auto offset = static_cast<off_t>(header.e_phoff + i * header.e_phentsize);
        if (pread(file, &segment, sizeof segment, offset) == sizeof segment && segment.p_type == PT_INTERP) return true;
    }
    return false;
}

}  // namespace

std::optional<Path> find_program(const std::string& name, bool also_here) {
    if (name.find('/') != std::string::npos) return is_executable(name) ? std::optional<Path>(name) : std::nullopt;
    std::vector<Path> folders = search_path();
    if (also_here) folders.emplace_back(".");
    for (const Path& folder : folders)
        if (is_executable(folder / name)) return folder / name;
    return std::nullopt;
}

Path require_program(const std::string& name, bool also_here) {
    if (const std::optional<Path> found = find_program(name, also_here)) return *found;
    std::error_code error;
    const bool has_folder = name.find('/') != std::string::npos;
    if (has_folder && std::filesystem::is_directory(name, error))
        throw Error(fmt::format("{} is a folder, not a program", name), {}, not_executable);
    if (has_folder && std::filesystem::exists(name, error))
        throw Error(fmt::format("{} is not executable", name), fmt::format("Run: chmod +x {}", name), not_executable);
    const std::string similar = !has_folder && is_executable(name) ? "./" + name : similar_program(name);
    throw Error(fmt::format("the program '{}' was not found", name),
                similar.empty() ? "" : fmt::format("Did you mean '{}'?", similar), not_found);
}

void require_measurable(const Path& program) {
    if (gains_privileges(program))
        throw Error(fmt::format("{} is setuid or otherwise privileged, so no library can be preloaded into it",
                                program.string()),
                    "Measure a plain copy of it.");
    const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
    Elf64_Ehdr header{};
    if (read(*file, &header, sizeof header) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        throw Error(fmt::format("{} is a 32-bit program, which parscope cannot measure", program.string()));
    const bool is_loader = program.filename().string().starts_with("ld-") || program.filename() == "ld.so";
    if (!has_interpreter(*file, header) && !is_loader)
        throw Error(fmt::format("{} is statically linked, so no library can be preloaded into it", program.string()),
                    "Link it again without -static.");
}

}  // namespace parscope::launch
