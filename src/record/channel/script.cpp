#include "record/channel/script.hpp"

#include <algorithm>
#include <cstdint>

namespace parscope::channel {
namespace {

using Text = std::string_view;
using Words = const char* const*;

// The empty name is that of a command which has none of its own, as `python -i` has.
struct Script {
    Text name;
    Words rest = nullptr;
};

// A module or a tool that runs the script which follows its options.
struct Runner {
    Text name;
    Text flags;  // its options that take no value
    Text verb;   // a word that must come before the script
    bool starts_processes = false;
};

constexpr Text torch_flags = "m module standalone no_python no-python run_path run-path use_env use-env";
constexpr Runner runners[] = {{"mpi4py", "m vt mpe"},
                              {"mpi4py.run", "m vt mpe"},
                              {"mpi4py.futures", "m"},
                              {"cProfile", "m"},
                              {"profile", "m"},
                              {"coverage", "m a p L append branch parallel-mode pylib timid", "run"},
                              {"gpaw", "m T traceback", "python"},
                              {"torchrun", torch_flags, {}, true},
                              {"torch.distributed.run", torch_flags, {}, true},
                              {"torch.distributed.launch", torch_flags, {}, true}};

// Unlike `substr`, these need nothing of the C++ library.
Text from(Text text, size_t place) { return {text.data() + std::min(place, text.size()), text.data() + text.size()}; }
Text until(Text text, size_t place) { return {text.data(), std::min(place, text.size())}; }

bool is_listed(Text word, Text words) {
    for (; !words.empty(); words = from(words, until(words, words.find(' ')).size() + 1))
        if (until(words, words.find(' ')) == word) return true;
    return false;
}

Text without_folder(Text path) {
    path = until(path, path.find_last_not_of('/') + 1);
    return from(path, path.rfind('/') + 1);
}

Text without_dashes(Text option) { return from(option, option.find_first_not_of('-')); }

// "python3.13t" and "julia-1.10" are, and "pythonic" is not.
bool is_version_of(Text program, Text name) {
    return program.starts_with(name) &&
           (program.size() == name.size() || Text("0123456789.-").find(program[name.size()]) != Text::npos);
}

// `multiprocessing` and its like start their processes by "from MODULE import main; main(…)".
Text module_started_by(Text code) {
    const size_t import = code.find(" import ");
    const Text imported = from(from(code, import), Text(" import ").size());
    const size_t start = until(code, import).rfind("from ");
    const bool is_main = until(imported, imported.find(';')).ends_with("main");
    return is_main && start != Text::npos ? from(until(code, import), start + Text("from ").size()) : Text();
}

Script script_of_python(Words words) {
    for (; *words != nullptr && **words == '-'; words++) {
        const Text word = *words;
        if (word == "-") return {};
        if (word == "--") return words[1] == nullptr ? Script() : Script{without_folder(words[1]), words + 2};
        // Letters may be run together, up to one that takes a value: the rest of the word, or else the next.
        const size_t letter = word.starts_with("--") ? Text::npos : word.find_first_of("cmWX");
        if (letter == Text::npos && word != "--check-hash-based-pycs") continue;
        Text value = letter == Text::npos ? Text() : from(word, letter + 1);
        if (value.empty() && words[1] != nullptr) value = *++words;
        if (from(word, letter).starts_with('c')) return {module_started_by(value), words + 1};
        if (from(word, letter).starts_with('m')) return {value, words + 1};
    }
    return *words == nullptr ? Script() : Script{without_folder(*words), words + 1};
}

Text script_of_julia(Words words) {
    constexpr Text with_value =
        "t p J C L H threads procs gcthreads sysimage cpu-target load home machine-file heap-size-hint bind-to";
    for (; *words != nullptr; words++) {
        const Text word = *words;
        if (word == "-" || word.starts_with("-e") || word.starts_with("-E") || word.starts_with("--eval") ||
            word.starts_with("--print"))
            return {};
        if (word.starts_with('-')) {
            if (is_listed(without_dashes(word), with_value) && words[1] != nullptr) words++;
        } else if (!word.starts_with('+') && !is_listed(word, "yes no auto error min all user none 0 1 2 3")) {
            return without_folder(word);  // it is neither juliaup's version nor another option's value
        }
    }
    return {};
}

Script script_of_runner(const Runner& runner, Words words) {
    bool awaits_verb = !runner.verb.empty();
    for (; *words != nullptr; words++) {
        const Text word = *words;
        if (word == "-" || word == "-c") return {};
        if (word.starts_with('-')) {
            const bool has_value = word != "--" && word.find('=') == Text::npos && words[1] != nullptr &&
                                   *words[1] != '-' && !Text(words[1]).ends_with(".py");
            if (has_value && !is_listed(without_dashes(word), runner.flags)) words++;
        } else if (!awaits_verb) {
            return {without_folder(word), words + 1};
        } else if (word == runner.verb) {
            awaits_verb = false;
        } else {
            return {};
        }
    }
    return {};
}

enum class Reach : uint8_t { process, job };

Text name_within(Words arguments, Reach reach) {
    if (*arguments == nullptr) return {};
    Script script{without_folder(*arguments), arguments + 1};
    if (is_version_of(script.name, "julia")) {
        const Text name = script_of_julia(script.rest);
        return name.empty() ? script.name : name;
    }
    for (;;) {
        const Runner* runner = std::ranges::find(runners, script.name, &Runner::name);
        const bool is_python = is_version_of(script.name, "python") || is_version_of(script.name, "pypy") ||
                               is_version_of(script.name, "platform-python");
        // A program of the user's may well be called `profile`.
        const bool is_runner = runner != std::end(runners) && (reach == Reach::job || !runner->starts_processes) &&
                               (script.rest != arguments + 1 || runner->starts_processes || !runner->verb.empty());
        const Script inner = is_python   ? script_of_python(script.rest)
                             : is_runner ? script_of_runner(*runner, script.rest)
                                         : Script();
        if (inner.name.empty()) return script.name;
        script = inner;
    }
}

}  // namespace

Text name_of_process(Words arguments) { return name_within(arguments, Reach::process); }

Text name_of_job(Words arguments) { return name_within(arguments, Reach::job); }

}  // namespace parscope::channel
