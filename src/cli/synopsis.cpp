#include "cli/synopsis.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "error/error.hpp"

namespace parscope::cli {
namespace {

#define PARSCOPE_COMMAND(function, name, description) {name, description, function},
constexpr Command known_commands[] = {PARSCOPE_COMMANDS(PARSCOPE_COMMAND)};
#undef PARSCOPE_COMMAND

// While `synopsis_of` waits for one.
Synopsis* awaited_synopsis = nullptr;

std::string help_for(const Option& option) {
    std::string text = fmt::format("  {:<25} {}\n", option.form(","), option.help);
    for (const Choice& choice : option.listed_choices())
        text += fmt::format("      {:<22}{}\n", choice.name, choice.description);
    return text;
}

}  // namespace

std::string Option::form(std::string_view separator) const {
    return fmt::format("{}{}{}", fmt::join(names, separator), needs_value() ? " " : "", placeholder);
}

std::vector<Choice> Option::listed_choices() const {
    constexpr size_t max_choices = 16;
    std::vector<Choice> listed;
    for (const Choice& choice : choices)
        if (!choice.description.empty() && choices.size() <= max_choices) listed.push_back(choice);
    return listed;
}

const Option* Synopsis::find(const std::string& name) const {
    const auto found = std::ranges::find_if(
        options, [&](const Option& option) { return std::ranges::count(option.names, name) != 0; });
    return found != options.end() ? &*found : nullptr;
}

std::span<const Command> all_commands() { return known_commands; }

std::vector<Command> listed_commands() {
    std::vector<Command> listed;
    for (const Command& command : known_commands)
        if (!command.description.empty()) listed.push_back(command);
    return listed;
}

void give_help(const Synopsis& synopsis) {
    if (awaited_synopsis != nullptr) {
        *awaited_synopsis = synopsis;
        return;
    }
    std::string text = fmt::format("{}\nUsage: {}\n\nOptions:\n", synopsis.description, synopsis.usage);
    for (const Option& option : synopsis.options) text += help_for(option);
    print(synopsis.notes.empty() ? text : text + '\n' + synopsis.notes);
}

Synopsis synopsis_of(const Command& command) {
    static Synopsis given;
    given = {};
    awaited_synopsis = &given;
    command.perform({"--help"});
    awaited_synopsis = nullptr;
    if (given.usage.empty()) throw Error(fmt::format("the command `{}` does not describe itself", command.name));
    return given;
}

}  // namespace parscope::cli
