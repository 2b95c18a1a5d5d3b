#include "cli/compiler.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "record/channel/hash.hpp"
#include "record/collector/kernel_text.hpp"
#include "record/launch/parent.hpp"
#include "record/launch/program.hpp"

namespace parscope::cli {
namespace {

using format::Path;

struct Answer {
    bool has_succeeded = false;
    std::string text;  // both its outputs
};

Answer ask(Words command, const Words& arguments) {
    command.insert(command.end(), arguments.begin(), arguments.end());
    const std::optional<Path> program = launch::find_program(command.front(), false);
    std::array<int, 2> ends{};
    if (!program || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
    const Descriptor from(ends[0]);
    Descriptor to(ends[1]);
    const pid_t child = fork();
    if (child < 0) throw system_error("cannot start " + command.front());
    if (child == 0) {
        dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
        for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(*to, output);
        setenv("LC_ALL", "C", 1);
        try {
            launch::become(*program, command);
        } catch (const Error& error) {
            _exit(error.exit_code());
        }
    }
    to = {};
    Answer answer;
    std::array<char, 4096> chunk{};
    for (ssize_t size = 0; (size = read(*from, chunk.data(), chunk.size())) > 0;)
        answer.text.append(chunk.data(), size);
    int status = 0;
    answer.has_succeeded = waitpid(child, &status, 0) == child && status == 0;
    return answer;
}

bool loads(const Compiler& compiler, const Path& plug_in) {
    return access(plug_in.c_str(), R_OK) == 0 && std::ranges::any_of(std::array{"c", "f95"}, [&](const char* language) {
               return ask(compiler.command,
                          {"-fplugin=" + plug_in.string(), "-fsyntax-only", "-x", language, "/dev/null"})
                   .has_succeeded;
           });
}

// What is in it is loaded into the compiler, so it must be the user's alone.
Path cache_folder() {
    const auto under = [](const char* variable, const char* rest) {
        const char* folder = getenv(variable);
        return folder != nullptr && *folder == '/' ? Path(folder) / rest : Path();
    };
    std::error_code ignored;
    for (const Path& folder : {under("XDG_CACHE_HOME", "parscope"), under("HOME", ".cache/parscope"),
                               std::filesystem::temp_directory_path(ignored) / fmt::format("parscope-{}", getuid())}) {
        if (!folder.is_absolute()) continue;
        create_directories(folder.parent_path(), ignored);
        mkdir(folder.c_str(), 0700);
        struct stat status {};
        if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == getuid() &&
            (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && access(folder.c_str(), W_OK) == 0)
            return folder;
    }
    throw Error("there is no folder to build the plug-in in", "Set XDG_CACHE_HOME to one that is yours.");
}

std::string version_of(const Compiler& compiler) {
    const std::string rest = collector::line_after(compiler.description, "\ngcc version");
    return rest.substr(0, rest.find(' '));
}

Path plug_in_headers(const Compiler& compiler) {
    const std::string answer = ask(compiler.command, {"-print-file-name=plugin"}).text;
    Path headers = Path(answer.substr(0, answer.find('\n'))) / "include";
    if (headers.is_absolute() && access((headers / "gcc-plugin.h").c_str(), R_OK) == 0) return headers;
    const std::string version = version_of(compiler);
    throw Error(fmt::format("{} (GCC {}) lacks the headers for plug-ins", compiler.command.back(), version),
                fmt::format("Install gcc-{}-plugin-dev (Debian, Ubuntu) or gcc-plugin-devel (Red Hat), or name another "
                            "GCC with --compiler.",
                            version.substr(0, version.find('.'))));
}

// By the GCC behind the command, which may be a wrapper, or else by any C++ compiler.
void build(const Compiler& compiler, const Path& headers, const std::set<Path>& sources, const Path& plug_in) {
    const Path draft = fmt::format("{}.{}", plug_in.string(), getpid());
    Words arguments{"-std=gnu++14", "-shared", "-fPIC",
                    "-fno-rtti",    "-w",      "-o",
                    draft,          "-I",      sources.begin()->parent_path() / "../..",
                    "-I",           headers};
    for (const Path& source : sources)
        if (source.extension() == ".cpp") arguments.insert(arguments.end(), {"-include", source});
    arguments.insert(arguments.end(), {"-x", "c++", "/dev/null", "-x", "none", "-lstdc++"});
    std::string complaint;
    for (const std::string& builder :
         {collector::line_after(compiler.description, "COLLECT_GCC="), std::string("g++")}) {
        const Answer answer = builder.empty() ? Answer() : ask({builder}, arguments);
        if (answer.has_succeeded && rename(draft.c_str(), plug_in.c_str()) == 0) return;
        if (complaint.empty() || complaint.find("cc1plus") != std::string::npos)
            complaint = collector::line_after(answer.text, "error:");
    }
    throw Error(fmt::format("cannot build the plug-in for GCC {}: {}", version_of(compiler),
                            complaint.empty() ? "there is no C++ compiler" : complaint),
                "That needs g++, and GMP's headers (libgmp-dev or gmp-devel). CPATH may name their folder.");
}

}  // namespace

Compiler find_compiler(const std::string& command) {
    Compiler compiler;
    std::istringstream words(command);
    for (std::string word; words >> word;) compiler.command.push_back(word);
    if (launch::find_program(command, false)) compiler.command = {command};
    if (compiler.command.empty() || !launch::find_program(compiler.command.front(), false))
        throw Error(fmt::format("there is no compiler '{}'", command), "Name yours with --compiler.");
    // MPICH's wrappers print a line of their own first, and Intel's old compilers speak of GCC too.
    compiler.description = '\n' + ask(compiler.command, {"-v"}).text;
    if (compiler.description.find("\ngcc version") != std::string::npos) {
        compiler.family = Compiler::Family::gcc;
    } else if (compiler.description.find("clang version") != std::string::npos ||
               compiler.description.find("oneAPI") != std::string::npos) {
        compiler.family = Compiler::Family::clang;
    }
    return compiler;
}

Path plug_in_for(const Compiler& compiler, const Path& prefix) {
    if (Path installed = prefix / "lib/parscope/parscope.so"; loads(compiler, installed)) return installed;
    const Path headers = plug_in_headers(compiler);
    const Path folder = prefix / "share/parscope/record/instrument";
    std::set<Path> sources;
    collector::for_each_in(folder, [&](const Path& source) { sources.insert(source); });
    if (sources.empty())
        throw Error(fmt::format("the plug-in's sources are not in {}", folder.string()),
                    "Keep an installation's folders together.");
    uint64_t hash = channel::mix_text(0, collector::text_of(headers / "plugin-version.h").c_str());
    hash = channel::mix_text(hash, collector::line_after(compiler.description, "Configured with:").c_str());
    for (const Path& source : sources)
        hash = channel::mix_text(hash, collector::text_of(source, size_t{1} << 20).c_str());

    // GCC takes the name of its arguments from the file's. A parallel `make` asks many times at once.
    Path plug_in = cache_folder() / fmt::format("gcc-{}-{:016x}", version_of(compiler), hash) / "parscope.so";
    mkdir(plug_in.parent_path().c_str(), 0700);
    const Descriptor lock(open((plug_in.parent_path() / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (lock) flock(*lock, LOCK_EX);
    if (loads(compiler, plug_in)) return plug_in;
    fmt::print(stderr, "parscope: building the plug-in for GCC {}, once\n", version_of(compiler));
    build(compiler, headers, sources, plug_in);
    if (loads(compiler, plug_in)) return plug_in;
    const Answer answer =
        ask(compiler.command, {"-fplugin=" + plug_in.string(), "-fsyntax-only", "-x", "c", "/dev/null"});
    throw Error(fmt::format("{} does not load the plug-in: {}", compiler.command.back(),
                            answer.text.substr(0, answer.text.find('\n'))),
                "Name another GCC with --compiler.");
}

}  // namespace parscope::cli
