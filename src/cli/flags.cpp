// `parscope flags`.
#include <fmt/format.h>

#include "analysis/table/format.hpp"
#include "cli/compiler.hpp"
#include "cli/options.hpp"
#include "error/error.hpp"
#include "record/launch/installation.hpp"

namespace parscope::cli {
namespace {

using Family = Compiler::Family;

struct Instrumentation {
    std::optional<std::string> what;
    std::optional<std::string> compiler;
    Words only;
    Words skipped;
    bool has_innermost = false;

    bool has_loops() const { return what == "loops"; }
    bool needs_plug_in() const { return has_loops() || !only.empty() || !skipped.empty(); }
};

// So that neither a shell nor `make` changes it.
std::string encoded_pattern(const std::string& pattern) {
    std::string text;
    for (const unsigned char letter : pattern)
        text += isalnum(letter) != 0 || std::string_view("._-/:").find(static_cast<char>(letter)) != std::string::npos
                    ? std::string(1, static_cast<char>(letter))
                    : fmt::format("%{:02X}", letter);
    return text;
}

void check_pattern(const std::string& option, const std::string& pattern) {
    if (pattern.empty()) throw Error(option + " needs a routine, a file or FILE:LINE");
    const size_t colon = pattern.rfind(':');
    if (colon == std::string::npos || (colon != 0 && pattern[colon - 1] == ':')) return;
    const std::string lines = pattern.substr(colon + 1);
    const size_t dash = lines.find('-');
    const uint64_t first = whole_number("a line of " + option, lines.substr(0, dash), 1, INT32_MAX);
    if (dash != std::string::npos) whole_number("the last line of " + option, lines.substr(dash + 1), first, INT32_MAX);
    if (colon == 0)
        throw Error(fmt::format("{} '{}' names no file", option, pattern), "For any file, write '*" + pattern + "'.");
}

Words plug_in_arguments(const Instrumentation& asked) {
    Words arguments;
    if (asked.has_loops()) arguments.emplace_back("loops");
    if (asked.has_innermost) arguments.emplace_back("innermost");
    for (const auto& [key, lists] : {std::pair{"only", &asked.only}, {"skip", &asked.skipped}}) {
        for (const std::string& list : *lists) {
            for (const std::string& pattern : list.empty() ? Words{""} : list_in(list)) {
                check_pattern(fmt::format("--{}", key), pattern);
                arguments.push_back(fmt::format("{}={}", key, encoded_pattern(pattern)));
            }
        }
    }
    for (std::string& argument : arguments) argument.insert(0, "-fplugin-arg-parscope-");
    return arguments;
}

std::string usual_compiler() {
    for (const char* variable : {"CC", "CXX", "FC"})
        if (const char* name = getenv(variable); name != nullptr && *name != '\0') return name;
    return "gcc";
}

// The flags may be given to either kind of compiler. Without the plug-in, GCC too can call a hook in each routine.
Words flags_for_any_compiler(const format::Path& prefix) {
    Words flags{"-g", "-finstrument-functions"};
    try {
        const Compiler compiler = find_compiler(usual_compiler());
        if (compiler.family != Family::gcc) return flags;
        const format::Path plug_in = plug_in_for(compiler, prefix);
        flags.push_back("-fplugin=" + (prefix / "lib/parscope/parscope_any.so").string());
        flags.push_back("-fplugin-arg-parscope_any-load=" + plug_in.string());
    } catch (const Error& error) {
        fmt::print(stderr, "parscope: {}, so measuring routines will cost more.\n{}\n", table::printable(error.what()),
                   table::printable(error.remedy()));
    }
    return flags;
}

Words instrumentation_flags(const Instrumentation& asked, const format::Path& prefix) {
    if (asked.what != "routines" && !asked.has_loops())
        throw unknown_name("kind of instrumentation", *asked.what, {"routines", "loops"});
    if (asked.has_innermost && !asked.has_loops()) throw Error("--innermost needs --instrument loops");
    Words flags = plug_in_arguments(asked);
    if (!asked.compiler && !asked.needs_plug_in()) return flags_for_any_compiler(prefix);
    const Compiler compiler = find_compiler(asked.compiler.value_or(usual_compiler()));
    if (compiler.family == Family::clang && !asked.needs_plug_in()) return {"-g", "-finstrument-functions"};
    if (compiler.family == Family::clang)
        throw Error(fmt::format("{} is Clang, and {} GCC", compiler.command.back(),
                                asked.has_loops() ? "loops need" : "--only and --skip need"),
                    "Name a GCC with --compiler, or give plain `--instrument routines` to the files that you want.");
    if (compiler.family != Family::gcc)
        throw Error(
            fmt::format("{} is neither GCC nor Clang", compiler.command.back()),
            "Name one with --compiler. If yours takes -finstrument-functions, that and -g will time its routines.");
    flags.insert(flags.begin(), "-fplugin=" + plug_in_for(compiler, prefix).string());
    return flags;
}

}  // namespace

int flags(const Words& words) {
    Options options(
        "parscope flags [OPTIONS]",
        "Prints the flags for a program with annotations, or one whose routines and loops are to be timed.");
    Instrumentation asked;
    bool wants_module = false;
    bool wants_mpe = false;
    options.value("--instrument", "WHAT", asked.what, "Time `routines`, or routines and `loops`");
    options.details(
        "The table `regions` then has their exact counts and times. GCC loads a plug-in for that. Clang, and a GCC "
        "without the headers for plug-ins, have only plain `routines`.");
    options.choices({{"routines"}, {"loops"}});
    options.value("--compiler", "COMMAND", asked.compiler,
                  "The compiler that will get the flags; by default $CC, $CXX, $FC or gcc");
    options.values("--only", "PATTERN,...", asked.only, "Time only these: ROUTINE, FILE, FILE:LINE or FILE:FIRST-LAST");
    options.details(
        "A routine comes with its loops, and `mesh::*` is a class or a Fortran module. Files are as in `physics/*.c`, "
        "and lines as in `solver.f90:120` or `solver.f90:100-180`.");
    options.values("--skip", "PATTERN,...", asked.skipped, "Do not time these");
    options.details("It takes the same patterns as `--only`.");
    options.flag("--innermost", asked.has_innermost, "Also time innermost loops that call nothing");
    options.details(
        "By default those that call none of the program's routines are timed only if `--only` names their single "
        "line.");
    options.flag("--fortran", wants_module, "Add the source of the Fortran module, to come before the program's");
    options.flag("--mpe", wants_mpe, "Add headers and a library that stand in for MPE's logging");
    options.details("Link with them before a static MPE, or in its place. They supply `mpe.h` and `mpe_logf.h`.");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    if (!others->empty())
        throw Error(fmt::format("`parscope flags` takes no word such as '{}'", others->front()),
                    "For example: parscope flags --instrument loops");
    if (!asked.what && (asked.needs_plug_in() || asked.has_innermost))
        throw Error("--only, --skip and --innermost need --instrument");

    const format::Path prefix = launch::find_installation().command.parent_path().parent_path();
    Words flags{"-I" + (prefix / "include").string()};
    if (asked.what) std::ranges::copy(instrumentation_flags(asked, prefix), std::back_inserter(flags));
    if (wants_module) flags.push_back(prefix / "include/parscope.f90");
    // It must be needed wherever it stands, and it then comes before a static MPE.
    if (const std::string mpe = prefix / "lib/parscope/mpe"; wants_mpe)
        flags.insert(flags.end(), {"-I" + (prefix / "include/parscope-mpe").string(), "-L" + mpe, "-Wl,-rpath," + mpe,
                                   "-Wl,--push-state,--no-as-needed,-lparscope_mpe,--pop-state"});
    for (std::string& flag : flags)
        if (flag.find_first_of(" \t\n'\"\\$&;|<>()`") != std::string::npos) flag = table::shell_word(flag);
    print(fmt::format("{}\n", fmt::join(flags, " ")));
    return 0;
}

}  // namespace parscope::cli
