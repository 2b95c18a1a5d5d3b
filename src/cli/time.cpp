// `parscope time`.
#include <fcntl.h>
#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "cli/all_ranks.hpp"
#include "cli/synopsis.hpp"
#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "record/timing/time_format.hpp"

namespace parscope::cli {
namespace {

// Its command line is GNU time's, so `timing` reads it, and not `Options`.
Synopsis time_synopsis() {
    return {
        "parscope time [OPTIONS] COMMAND...",
        "Runs a command, and prints the time and the resources that it used, as GNU time does.",
        {{{"-f", "--format"}, "FORMAT", "The report's form; by default that in the variable TIME, or the usual one"},
         {{"-p", "--portability"}, "", "POSIX's three lines: real, user and sys"},
         {{"-v", "--verbose"}, "", "Every figure, on a line with its name"},
         {{"-o", "--output"}, "FILE", "Write the report over this file; by default to standard error"},
         {{"-a", "--append"}, "", "Add to that file's end"},
         {{"-q", "--quiet"}, "", "Do not say that the command failed or was killed"},
         {{"--all-ranks"},
          "[=FOLDER]",
          "Add up all ranks on all nodes. They must all see FOLDER, or else the current one",
          "The kernel's account covers only what the command waited for, and so no other node. This measures the "
          "job as `parscope run` does, without samples, in a hidden run in FOLDER, and prints the sums over all "
          "its processes. It goes around the launcher. `%M` adds the peaks of the processes that were alive "
          "together, and a figure that cannot be had is `?`."},
         {{"-V", "--version"}, "", "Print the version"},
         {{"-h", "--help"}, "", "Print the options"}},
        R"(In FORMAT:
  %e %E   wall time, in seconds and as [h:]m:s
  %U %S   user and system time in seconds
  %P      their sum as a share of the wall time
  %M      peak resident size in KiB
  %F %R   major and minor page faults
  %w %c   voluntary and forced context switches
  %I %O   blocks of 512 bytes read and written
  %C %x   the command, and its exit status
  %Z      the size of a page in bytes
  %% \\ \n \t                  those characters
  %D %K %X %p %t %W %k %r %s   what Linux does not keep
)",
        "It has the options, formats and exit statuses of GNU time 1.9. Without `--all-ranks` it preloads nothing "
        "and makes no run. Under a link that is named `time`, parscope is this command."};
}

Descriptor open_time_output(const timing::TimeOptions& options) {
    if (!options.output) return {};
    Descriptor file(
        open(options.output->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (options.appends ? O_APPEND : O_TRUNC), 0666));
    if (!file) throw system_error("cannot write " + *options.output);
    return file;
}

int time_as_asked(const timing::TimeOptions& options) {
    using Wish = timing::TimeOptions::Wish;
    if (options.wish == Wish::help) give_help(time_synopsis());
    if (options.wish == Wish::version) print("time (parscope " PARSCOPE_VERSION "), like GNU Time 1.9\n");
    if (options.wish != Wish::timing) return 0;
    const Descriptor file = open_time_output(options);
    const timing::Account account =
        options.all_ranks ? time_all_ranks(options.command, *options.all_ranks) : timing::time_command(options.command);
    // In one write, so that the reports of ranks that share a file do not mix.
    if (write_all(file ? *file : STDERR_FILENO, time_report(options, account))) return account.status();
    // The statuses are GNU time's.
    if (!file) return 1;
    const Error error = system_error("cannot write " + *options.output);
    fputs(fmt::format("parscope: {}\n", table::printable(error.what())).c_str(), stderr);
    return account.status();
}

}  // namespace

int time_command(const Words& words) {
    try {
        return time_as_asked(timing::time_options(words));
    } catch (const Error& error) {
        if (error.exit_code() != Error::usual_exit_code) throw;
        throw Error(error.what(), error.remedy(), timing::time_failed);
    }
}

}  // namespace parscope::cli
