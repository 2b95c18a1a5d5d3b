// `parscope --complete WORD...`, which the shells' completions in packaging/ ask what the last word could be.
// The first line of the answer says what the shell is to add, and each other is a name, a tab and a description.
//   words       nothing                     files       its files
//   programs    its programs                folders     its folders, if none of the names fits
//   command N   what it has for the measured command, which begins after N words
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/options.hpp"

namespace parscope::cli {
namespace {

struct Completion {
    std::string kind;
    std::vector<Choice> choices;
};

Completion complete_run_name(const std::string& begun) {
    const std::string folder = begun.substr(0, begun.rfind('/') + 1);
    Completion completion{"folders"};
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
         entry.increment(error)) {
        std::error_code unreadable;
        const std::string name = entry->path().filename();
        if (!name.starts_with('.') && is_regular_file(entry->path() / "job", unreadable))
            completion.choices.push_back({folder + name});
    }
    return completion;
}

// The next item of a list, after those that have been typed.
Completion complete_list(const Option& option, const std::string& begun) {
    const std::string earlier = begun.substr(0, begun.rfind(',') + 1);
    const Words given = list_in(earlier);
    Completion completion{"words"};
    for (const Choice& choice : option.choices)
        if (std::ranges::count(given, choice.name) == 0)
            completion.choices.push_back({earlier + choice.name, choice.description});
    return completion;
}

Completion complete_value(const Option& option, const std::string& begun) {
    const std::string& placeholder = option.placeholder;
    if (placeholder.ends_with(",...")) return complete_list(option, begun);
    if (!option.choices.empty()) return {"words", option.choices};
    if (placeholder == "FILE" || placeholder == "PATH" || placeholder == "LIBRARY") return {"files"};
    if (placeholder == "DIR" || placeholder == "RUN" || placeholder == "[=FOLDER]") return {"folders"};
    if (placeholder == "COMMAND") return {"programs"};
    Completion completion{"words"};
    if (placeholder.find('|') != std::string::npos)
        for (const std::string& name : list_in(placeholder, '|')) completion.choices.push_back({name});
    return completion;
}

Completion complete_option(const Synopsis& synopsis) {
    Completion completion{"words"};
    for (const Option& option : synopsis.options) completion.choices.push_back({option.names.back(), option.help});
    return completion;
}

// `first` is the first of the words that are the command's.
Completion complete_command(const Synopsis& synopsis, const Words& words, size_t first) {
    const auto takes = [&](const char* operand) { return synopsis.usage.find(operand) != std::string::npos; };
    const bool wraps = takes(" COMMAND...");
    const std::string& begun = words.back();
    bool have_options_ended = false;
    for (size_t i = first; i + 1 < words.size(); i++) {
        if (have_options_ended || !words[i].starts_with('-')) {
            if (wraps) return {fmt::format("command {}", i)};
        } else if (const Option* option = synopsis.find(words[i]); option != nullptr && option->needs_value()) {
            if (++i + 1 == words.size()) return complete_value(*option, begun);
        } else {
            have_options_ended = words[i] == "--";
        }
    }
    if (!have_options_ended && begun.starts_with('-')) {
        if (begun.find('=') == std::string::npos) return complete_option(synopsis);
        const Option* option = synopsis.find(begun.substr(0, begun.find('=')));
        return option != nullptr ? complete_value(*option, begun.substr(begun.find('=') + 1)) : Completion{"words"};
    }
    if (wraps) return {"programs"};
    if (takes(" PATH...")) return {"files"};
    if (takes("[DIR]")) return {"folders"};
    return takes("RUN") ? complete_run_name(begun) : complete_option(synopsis);
}

Completion completion_of(const Words& words) {
    const std::vector<Command> listed = listed_commands();
    if (words.size() == 1 && !words.front().starts_with('-')) {
        // Before a letter is typed, thousands of programs would bury the commands.
        Completion completion{words.front().empty() ? "words" : "programs"};
        for (const Command& command : listed)
            completion.choices.push_back({std::string(command.name), std::string(command.description)});
        return completion;
    }
    const auto named = std::ranges::find(listed, words.front(), &Command::name);
    if (named != listed.end()) return complete_command(synopsis_of(*named), words, 1);
    Synopsis measuring = synopsis_of({"run", "", run});
    if (words.size() == 1) measuring.options.push_back({{"--version"}, "", "Print the version"});
    return complete_command(measuring, words, 0);
}

}  // namespace

int complete(const Words& words) {
    const Completion completion = completion_of(words.empty() ? Words{""} : words);
    std::string text = completion.kind + '\n';
    for (const Choice& choice : completion.choices)
        if (choice.name.find_first_of("\t\n") == std::string::npos)
            text += fmt::format("{}\t{}\n", choice.name, choice.description);
    print(text);
    return 0;
}

}  // namespace parscope::cli
