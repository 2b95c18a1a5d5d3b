#include "analysis/code/debug_packages.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>

#include "analysis/table/format.hpp"
#include "error/descriptor.hpp"
#include "schema/losses.hpp"

namespace parscope::analysis {
namespace {

// The command gets none of our variables but PATH: beside a job, they would make it a part of the run.
std::istringstream output_of(std::vector<std::string> command) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return {};
    const Descriptor from(ends[0]);
    Descriptor to(ends[1]);
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
    const char* const folders = getenv("PATH");
    std::string path = std::string("PATH=") + (folders != nullptr ? folders : "/usr/bin:/bin");
    char* const environment[] = {path.data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, *to, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environment);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) return {};
    to = Descriptor();
    std::string text;
    char block[1024];
    for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(*from, block, sizeof block))) > 0;) text.append(block, size);
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return std::istringstream(text);
}

// By dpkg's lists of files, such as "liblammps0:amd64.list". dpkg-query takes a tenth of a second to read them.
std::string debian_package_of(const std::string& file) {
    if (!table::starts_with_any(file, {"/usr/", "/lib", "/bin/", "/sbin/", "/opt/"}) || file.starts_with("/usr/local/"))
        return {};
    // It may know a file of /usr/lib by the link /lib.
    const std::string whole = '\n' + file + '\n';
    const std::string linked = file.starts_with("/usr/") ? '\n' + whole.substr(strlen("\n/usr")) : whole;
    // A package is mostly named like its file, so those come first whose names begin most alike.
    const std::string own = table::base_name(file);
    std::vector<std::pair<ptrdiff_t, std::string>> lists;
    std::error_code error;
    const std::filesystem::path folder = "/var/lib/dpkg/info";
    for (const auto& entry : std::filesystem::directory_iterator(folder, error))
        if (std::string name = table::base_name(entry.path().native()); name.ends_with(".list"))
            lists.emplace_back(own.begin() - std::ranges::mismatch(own, name).in1, name);
    std::ranges::sort(lists);
    for (const auto& [unlikeness, name] : lists) {
        std::string text(1 + file_size(folder / name, error), '\n');
        if (error || !std::ifstream(folder / name).read(text.data() + 1, std::ssize(text) - 1)) continue;
        const auto has = [&](const std::string& line) {
            return memmem(text.data(), text.size(), line.data(), line.size()) != nullptr;
        };
        if (has(whole) || has(linked)) return name.substr(0, std::min(name.find(':'), name.rfind('.')));
    }
    return {};
}

// Empty if no package holds the file.
std::string ask_for_debug_package(const std::string& path) {
    std::error_code error;
    const std::string file = std::filesystem::canonical(path, error);
    if (error) return {};
    if (const std::string package = debian_package_of(file); !package.empty()) return package + "-dbgsym";
    std::istringstream lines = output_of({"rpm", "--query", "--queryformat", "%{NAME}\\n", "--file", file});
    std::string name;
    return getline(lines, name) && !name.empty() && name.find(' ') == std::string::npos ? name + "-debuginfo" : "";
}

// The pages ask at every update.
std::string debug_package_of(const std::string& path) {
    static std::mutex mutex;
    static std::map<std::string, std::string> known;
    const std::lock_guard lock(mutex);
    const auto [entry, is_new] = known.try_emplace(path);
    if (is_new && path.starts_with('/')) entry->second = ask_for_debug_package(path);
    return entry->second;
}

std::string remedy_for_files(const model::Code& code, const std::set<uint32_t>& binaries) {
    std::set<std::string> packages;
    std::set<std::string> own;
    for (const uint32_t binary : binaries) {
        if (std::string package = debug_package_of(code.binaries[binary].path); !package.empty())
            packages.insert(std::move(package));
        else
            own.insert(code.module_name(binary));
    }
    if (packages.empty()) return describe(schema::Loss::source_lines).remedy;
    return fmt::format(
        "Install {}, or set DEBUGINFOD_URLS, and read this run again. Without root, unpack {} and put "
        "usr/lib/debug from there in PARSCOPE_DEBUG_PATH.{}",
        fmt::join(packages, " and "), packages.size() == 1 ? "that package" : "those packages",
        own.empty() ? "" : fmt::format(" Compile {} with -g.", fmt::join(own, " and ")));
}

}  // namespace

std::string remedy_for_lines(const model::Code& code, const std::set<uint32_t>& binaries) {
    std::set<uint32_t> files = binaries;
    if (std::erase_if(files, [&](uint32_t each) { return code.binaries[each].kind == schema::CodeKind::generated; }) ==
        0)
        return remedy_for_files(code, files);
    return (files.empty() ? "" : remedy_for_files(code, files) + ' ') +
           "Numba gives lines under NUMBA_DEBUGINFO=1, which can slow it. Other generated code has names only if its "
           "runtime writes a perf map, as with node --perf-basic-prof.";
}

}  // namespace parscope::analysis
