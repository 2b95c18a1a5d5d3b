#include "record/launch/installation.hpp"

#include <unistd.h>

#include <sstream>
#include <vector>

#include "error/error.hpp"
#include "record/channel/ancestors.hpp"
#include "record/channel/launcher.hpp"
#include "record/channel/settings.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/launch/environment.hpp"

namespace parscope::launch {
namespace {

using format::Path;

// cmake/NoteHome.cmake writes the program's own path here, and a line's end, as it is built and as it is installed.
[[gnu::used, gnu::section(".parscope_home")]] const volatile char noted_home[1024] = "\n";

Installation installation_of(const Path& command) {
    return {command, command.parent_path().parent_path() / "lib/parscope/libparscope.so"};
}

bool is_whole(const Installation& installation) { return access(installation.library.c_str(), R_OK) == 0; }

void add_each(std::vector<Path>& paths, const std::string& list, char separator, const Path& below = {}) {
    std::istringstream items(list);
    for (std::string item; std::getline(items, item, separator);)
        paths.push_back(below.empty() ? Path(item) : item / below);
}

// An installation that was moved is found on PATH, or on the command line of the launcher that copied from it.
std::vector<Path> possible_originals() {
    std::string home;
    for (const volatile char* letter = noted_home; *letter != '\n'; letter++) home += *letter;
    std::vector<Path> paths{value_of(channel::command_variable), home};
    add_each(paths, value_of("PATH"), ':', "parscope");
    for (pid_t above = channel::parent_of(channel::this_process); above > 0; above = channel::parent_of(above))
        add_each(paths, collector::text_of("/proc/" + std::to_string(above) + "/cmdline"), '\0');
    return paths;
}

// Another version may be installed too, and has another size.
std::optional<Installation> find_original(const Path& copy) {
    std::error_code error;
    const uintmax_t size = file_size(Path("/proc/self/exe"), error);
    for (const Path& path : possible_originals()) {
        if (path.filename() != "parscope" || file_size(path, error) != size) continue;
        const Installation original = installation_of(canonical(path, error));
        if (original.command != copy && is_whole(original)) return original;
    }
    return std::nullopt;
}

}  // namespace

Installation find_installation() {
    Installation own = installation_of(std::filesystem::read_symlink("/proc/self/exe"));
    if (is_whole(own)) return own;
    const Error missing =
        system_error("cannot read " + own.library.string(), "Keep an installation's bin and lib folders together.");
    // Otherwise it is an installation that has lost a part, and another's library would hide that.
    const bool is_lone_copy = channel::launcher_rank() >= 0 || own.command.parent_path().filename() != "bin";
    if (const std::optional<Installation> original = is_lone_copy ? find_original(own.command) : std::nullopt)
        return *original;
    throw Error(missing);
}

}  // namespace parscope::launch
