#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "cli/allocator.hpp"
#include "cli/synopsis.hpp"
#include "error/error.hpp"
#include "record/launch/launch.hpp"
#include "record/launch/program.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::cli {
namespace {

std::string help() {
    std::string text =
        "parscope shows where a parallel program's time goes, and why.\n\n"
        "Usage: parscope mpirun -np 64 ./app\n"
        "       parscope COMMAND [OPTIONS] ...\n\n";
    for (const Command& command : listed_commands())
        text += fmt::format("  {:<9}{}\n", command.name, command.description);
    return text + "\n`parscope COMMAND --help` lists its options.\n";
}

int perform(const Words& words) {
    if (words.empty()) {
        fputs(help().c_str(), stderr);
        return Error::usual_exit_code;
    }
    const std::string& first = words.front();
    if (first == "--help" || first == "-h" || first == "help" || first == "--version") {
        print(first == "--version" ? "parscope " PARSCOPE_VERSION "\n" : help());
        return 0;
    }
    // Not what runs beside a job, or watches one.
    if (first == "report" || first == "view" || first == "compare" || first == "export" || first == "analyze") {
        symbols::allow_downloads();
        keep_freed_memory();
    }
    std::vector<std::string> names;
    for (const Command& command : all_commands()) {
        if (command.name == first) return command.perform({words.begin() + 1, words.end()});
        if (!command.description.empty()) names.emplace_back(command.name);
    }
    if (const std::string nearest = nearest_name(first, names); !nearest.empty() && !launch::find_program(first, true))
        throw Error(fmt::format("'{}' is neither a command of parscope nor a program", first),
                    fmt::format("Did you mean '{}'?", nearest), 127);
    return run(words);
}

void tell(const std::string& what, const std::string& remedy) {
    const std::string message =
        fmt::format("parscope: {}\n{}{}", table::printable(what), table::printable(remedy), remedy.empty() ? "" : "\n");
    launch::tell_once(message);
}

}  // namespace

void print(const std::string& text) {
    if (fwrite(text.data(), 1, text.size(), stdout) != text.size() || fflush(stdout) != 0)
        throw system_error("cannot write the output");
}

}  // namespace parscope::cli

int main(int count, char** arguments) {
    try {
        parscope::cli::Words words(arguments + 1, arguments + count);
        // By a link of that name, it stands in for GNU time.
        if (program_invocation_short_name == std::string_view("time")) words.insert(words.begin(), "time");
        return parscope::cli::perform(words);
    } catch (const parscope::Error& error) {
        parscope::cli::tell(error.what(), error.remedy());
        return error.exit_code();
    } catch (const std::exception& error) {
        parscope::cli::tell(error.what(), {});
        return parscope::Error::usual_exit_code;
    }
}
