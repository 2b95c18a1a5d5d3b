#include "record/timing/time_options.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include "error/error.hpp"

namespace parscope::timing {
namespace {

// Scripts read these three, so they are GNU time's to the letter. The second is POSIX's.
constexpr const char* usual_format =
    "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n"
    "%Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps";
constexpr const char* portable_format = "real %e\nuser %U\nsys %S";
constexpr std::pair<const char*, const char*> verbose_lines[] = {{"Command being timed", "\"%C\""},
                                                                 {"User time (seconds)", "%U"},
                                                                 {"System time (seconds)", "%S"},
                                                                 {"Percent of CPU this job got", "%P"},
                                                                 {"Elapsed (wall clock) time (h:mm:ss or m:ss)", "%E"},
                                                                 {"Average shared text size (kbytes)", "%X"},
                                                                 {"Average unshared data size (kbytes)", "%D"},
                                                                 {"Average stack size (kbytes)", "%p"},
                                                                 {"Average total size (kbytes)", "%K"},
                                                                 {"Maximum resident set size (kbytes)", "%M"},
                                                                 {"Average resident set size (kbytes)", "%t"},
                                                                 {"Major (requiring I/O) page faults", "%F"},
                                                                 {"Minor (reclaiming a frame) page faults", "%R"},
                                                                 {"Voluntary context switches", "%w"},
                                                                 {"Involuntary context switches", "%c"},
                                                                 {"Swaps", "%W"},
                                                                 {"File system inputs", "%I"},
                                                                 {"File system outputs", "%O"},
                                                                 {"Socket messages sent", "%s"},
                                                                 {"Socket messages received", "%r"},
                                                                 {"Signals delivered", "%k"},
                                                                 {"Page size (bytes)", "%Z"},
                                                                 {"Exit status", "%x"}};

std::string verbose_format() {
    std::string format;
    for (const auto& [label, metric] : verbose_lines)
        format += fmt::format("{}\t{}: {}", format.empty() ? "" : "\n", label, metric);
    return format;
}

constexpr int all_ranks_key = 256;
constexpr option long_options[] = {{"append", no_argument, nullptr, 'a'},
                                   {"format", required_argument, nullptr, 'f'},
                                   {"output", required_argument, nullptr, 'o'},
                                   {"output-file", required_argument, nullptr, 'o'},
                                   {"portability", no_argument, nullptr, 'p'},
                                   {"quiet", no_argument, nullptr, 'q'},
                                   {"verbose", no_argument, nullptr, 'v'},
                                   {"version", no_argument, nullptr, 'V'},
                                   {"help", no_argument, nullptr, 'h'},
                                   {"all-ranks", optional_argument, nullptr, all_ranks_key},
                                   {}};

// `word` is the last that `getopt_long` has left behind.
Error wrong_option(int key, const std::string& word) {
    constexpr const char* remedy = "`parscope time --help` lists the options.";
    if (key == ':') return Error(fmt::format("{} needs a value", word), remedy);
    std::vector<std::string> names;
    for (const option& known : long_options) {
        if (known.name == nullptr) break;
        if (optopt == known.val) return Error(fmt::format("--{} takes no value", known.name));
        names.push_back(std::string("--") + known.name);
    }
    if (optopt != 0) return Error(fmt::format("there is no option '-{}'", static_cast<char>(optopt)), remedy);
    return unknown_name("option", word.substr(0, word.find('=')), names);
}

}  // namespace

TimeOptions time_options(const std::vector<std::string>& words) {
    std::vector<char*> arguments{const_cast<char*>("time")};
    for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
    const int count = static_cast<int>(arguments.size());
    arguments.push_back(nullptr);

    const char* variable = getenv("TIME");
    TimeOptions options{.format = variable != nullptr ? variable : usual_format};
    bool is_portable = false;
    bool is_verbose = false;
    optind = 0;
    for (int key = 0; (key = getopt_long(count, arguments.data(), "+:af:ho:pqvV", long_options, nullptr)) != -1;) {
        if (key == 'f' || key == 'p') is_portable = key == 'p';
        switch (key) {
            case 'a': options.appends = true; break;
            case 'f': options.format = optarg; break;
            case 'o': options.output = optarg; break;
            case 'p': options.format = portable_format; break;
            case 'q': options.tells_of_failure = false; break;
            case 'v': is_verbose = true; break;
            case 'h': return {TimeOptions::Wish::help};
            case 'V': return {TimeOptions::Wish::version};
            case all_ranks_key: options.all_ranks = optarg != nullptr && *optarg != '\0' ? optarg : "."; break;
            default: throw wrong_option(key, arguments[optind - 1]);
        }
    }
    if (is_verbose) options.format = verbose_format();
    if (is_portable && !is_verbose) options.tells_of_failure = false;
    options.command.assign(words.begin() + (optind - 1), words.end());
    if (options.command.empty())
        throw Error("there is no command to time", "For example: parscope time mpirun -np 2 ./app");
    return options;
}

}  // namespace parscope::timing
