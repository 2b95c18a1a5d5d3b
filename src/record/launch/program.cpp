#include "record/launch/program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "record/channel/loadable.hpp"
#include "record/launch/unmeasurable.hpp"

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
    const std::string name = program;
    switch (channel::examine_program(AT_FDCWD, name.c_str(), false)) {
        case channel::Loadable::privileged:
            throw Error(name + " is setuid or otherwise privileged, so no library can be preloaded into it",
                        "Measure a plain copy of it.");
        case channel::Loadable::is_static:
            throw Error(name + " is statically linked, so no library can be preloaded into it",
                        "Link it again without -static.");
        case channel::Loadable::narrow: throw Error(name + " is a 32-bit program, which parscope cannot measure");
        case channel::Loadable::other_machine: throw Unmeasurable(name + " is a program for another architecture");
        case channel::Loadable::other_libc:
            throw Unmeasurable(name + " uses another C library than glibc, such as musl");
        default: return;
    }
}

}  // namespace parscope::launch
