// What a command says of itself. Its help, its manual page, its reference and the shells' completion are all made from
// that.
#pragma once

#include <span>

#include "cli/commands.hpp"

namespace parscope::cli {

struct Choice {
    std::string name;
    std::string description;
};

struct Option {
    Words names;              // such as "-o" and "--output"
    std::string placeholder;  // empty for a flag, and such as "[=FOLDER]" for a value that may be left out
    std::string help;         // one line, without a full stop
    std::string details;      // more sentences, for the manual page and the reference
    std::vector<Choice> choices;

    bool needs_value() const { return !placeholder.empty() && !placeholder.starts_with("[="); }
    std::string form(std::string_view separator) const;  // its names, and then the placeholder
    std::string sentences() const { return help + (details.empty() ? "." : ". " + details); }

    // Those that have a description, unless they are too many for a list of options.
    std::vector<Choice> listed_choices() const;
};

struct Synopsis {
    std::string usage;
    std::string description;
    std::vector<Option> options;
    std::string notes;    // laid out already
    std::string details;  // more paragraphs, for the manual page and the reference

    std::string paragraphs() const { return details.empty() ? description : description + "\n\n" + details; }

    // Null if there is none of that name.
    const Option* find(const std::string& name) const;
};

struct Command {
    std::string_view name;
    std::string_view description;  // empty for one of parscope's own
    int (*perform)(const Words&);
};

std::span<const Command> all_commands();
std::vector<Command> listed_commands();

// How a command answers --help.
void give_help(const Synopsis& synopsis);

// By asking it for help, which is then not printed.
Synopsis synopsis_of(const Command& command);

}  // namespace parscope::cli
