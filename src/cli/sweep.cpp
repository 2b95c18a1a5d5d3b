// `parscope sweep`.
#include "report/text/sweep.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "analysis/compare/sweep_tables.hpp"
#include "cli/loading.hpp"
#include "cli/reference.hpp"
#include "cli/report.hpp"
#include "cli/sweep/journal.hpp"
#include "cli/sweep/launcher.hpp"
#include "error/error.hpp"
#include "error/replace.hpp"
#include "record/launch/command_line.hpp"
#include "report/web/bundle.hpp"
#include "report/web/many_runs.hpp"
#include "store/format/names.hpp"

namespace parscope::cli {
namespace {

struct Sweeping {
    SweepPlan plan;
    format::Path folder;
    size_t max_runs = 3;  // of one trial
    FILE* news = stdout;

    // A terminal that has hung up must not cost the results.
    void tell(const std::string& text) const {
        fputs(text.c_str(), news);
        fflush(news);
    }
};

// A run that is gone, or damaged, is made again.
void take_up(Sweeping& sweeping, const std::vector<SweepJournal::Entry>& entries) {
    for (const SweepJournal::Entry& entry : entries) {
        const auto trial = std::ranges::find(sweeping.plan.sweep.trials, entry.trial, &compare::Trial::name);
        if (trial == sweeping.plan.sweep.trials.end()) continue;
        try {
            const model::Run run = model::load_run(sweeping.folder / entry.run);
            const analysis::Analysis analysis(run);
            const bool is_known =
                std::ranges::any_of(trial->runs, [&](const auto& known) { return known.measures.name == run.path; });
            if (run.damaged_files == 0 && !is_known &&
                (entry.was_cut || analysis.overview.status == analysis::Status::finished))
                trial->runs.push_back(compare::trial_run_of(run.path, analysis, entry.was_cut));
        } catch (const Error& error) {
            sweeping.tell(fmt::format("{} is not used: {}\n", entry.run, table::printable(error.what())));
        }
    }
}

format::Path output_of(format::Path run) { return run.replace_extension(".out"); }

format::Path free_run(const format::Path& folder, const std::string& name) {
    for (int number = 1;; number++) {
        format::Path run = folder / format::numbered_run(name, number);
        if (std::error_code error;
            !exists(symlink_status(run, error)) && !exists(symlink_status(output_of(run), error)))
            return run;
    }
}

// It throws, in a few words, if the run is of no use.
compare::TrialRun result_in(const format::Path& path, TrialLauncher::Ending ending) {
    if (std::string refusal; !format::read_job(path)) {
        getline(std::ifstream(output_of(path)), refusal);
        throw Error(refusal.empty() ? fmt::format("exit code {}", ending.exit_code) : refusal);
    }
    const model::Run run = model::load_run(path);
    const analysis::Analysis analysis(run);
    // The time may be up while parscope writes its summary. And a program that is asked to stop may exit with 0.
    const bool was_cut = ending.was_cut && (!run.end || run.end->stopped_by != 0);
    if (!was_cut && analysis.overview.status != analysis::Status::finished)
        throw Error(analysis.overview.ending.empty() ? fmt::format("exit code {}", ending.exit_code)
                                                     : analysis.overview.ending);
    return compare::trial_run_of(path, analysis, was_cut);
}

void run_trial(Sweeping& sweeping, size_t place, TrialLauncher& launcher, SweepJournal& journal) {
    compare::Trial& trial = sweeping.plan.sweep.trials[place];
    const format::Path path = free_run(sweeping.folder, trial.name);
    sweeping.tell(fmt::format("[{}/{}] {}{}: ", place + 1, sweeping.plan.launches.size(), trial.label(),
                              trial.runs.empty() ? "" : ", again"));
    const auto ending = launcher.run(sweeping.plan.launches[place], path, output_of(path), sweeping.plan.sweep.seconds);
    if (launcher.interruption() != 0) return sweeping.tell("interrupted\n");
    try {
        trial.runs.push_back(result_in(path, ending));
    } catch (const Error& error) {
        trial.failure = fmt::format("{}. See {}", error.what(), output_of(path).string());
        return sweeping.tell(fmt::format("failed: {}\n", table::printable(trial.failure)));
    }
    const compare::TrialRun& run = trial.runs.back();
    journal.add({trial.name, path.filename(), run.was_cut});
    sweeping.tell(fmt::format(
        "{} after {}{}\n", run.was_cut ? "ended" : "finished", table::format_duration(run.measures.wall),
        run.steps.has_any() && !run.steps.found.is_guess ? " and " + table::counted(run.steps.found.total, "step")
                                                         : ""));
}

// Each once, and then those that are too close to tell, in turns, since a machine's speed drifts.
std::optional<size_t> next_trial(const Sweeping& sweeping) {
    const std::vector<compare::Trial>& trials = sweeping.plan.sweep.trials;
    const auto may_run = [&](size_t i) {
        return trials[i].fits && trials[i].failure.empty() && trials[i].runs.size() < sweeping.max_runs;
    };
    for (size_t i = 0; i < trials.size(); i++)
        if (may_run(i) && trials[i].runs.empty()) return i;
    std::optional<size_t> next;
    const compare::Verdict verdict = verdict_of(sweeping.plan.sweep);
    for (const size_t i : verdict.undecided)
        if (may_run(i) && (!next || trials[i].runs.size() < trials[*next].runs.size())) next = i;
    return next;
}

// Returns the names of the files.
std::string write_results(const Sweeping& sweeping, const compare::Verdict& verdict) {
    const compare::Sweep& sweep = sweeping.plan.sweep;
    const format::Path csv = sweeping.folder / "sweep.csv";
    const format::Path page = sweeping.folder / "sweep.html";
    if (!replace_atomically(csv, rendered(sweep_table(sweep, verdict), {}, "csv"), 0666))
        throw system_error("cannot write " + csv.string());
    if (web::bundle().empty()) return csv;
    web::write_sweep(page, sweep, verdict);
    return fmt::format("{} and {}", page.string(), csv.string());
}

// Returns the signal that has cut it short, or 0. The results are written as they come, for a job whose time runs out.
int run_trials(Sweeping& sweeping, SweepJournal& journal) {
    TrialLauncher launcher;
    for (std::optional<size_t> next; launcher.interruption() == 0 && (next = next_trial(sweeping));) {
        run_trial(sweeping, *next, launcher, journal);
        write_results(sweeping, verdict_of(sweeping.plan.sweep));
    }
    return launcher.interruption();
}

}  // namespace

int sweep(const Words& words) {
    Options options("parscope sweep [OPTIONS] -o DIR [--] COMMAND...",
                    "Runs trials, with {ranks} and {threads} in COMMAND replaced, and says which to use. The same line "
                    "again resumes.");
    options.details(
        "Put it into a job's script, before the launcher. Every combination of ranks, threads and settings is a trial, "
        "and has a row in the table `sweep`. Inside a job of Slurm, PBS, LSF or Grid Engine, a trial that needs more "
        "cores than the job has is skipped.\n\n"
        "Trials run one after another in the current folder, and one that fails does not stop the others. If standard "
        "input is a file, each reads it from the start. The exit status is 1 if no trial can be advised.");
    std::optional<std::string> ranks, threads, seconds, output, repeats, efficiency, format;
    Words settings;
    bool is_dry = false;
    options.value("--ranks", "1,2,4", ranks, "Numbers of ranks, for {ranks}");
    options.details("Without this option, `{ranks}` gets the powers of two.");
    options.value("--threads", "1,2", threads, "Threads of each rank, for {threads} and OMP_NUM_THREADS");
    options.details(
        "Without it, `{threads}` gets the powers of two. The launcher must give each rank a core for each thread, as "
        "`srun -c {threads}` and `mpirun --map-by slot:PE={threads}` do.");
    options.values("--set", "NAME=a,b", settings, "Values of a variable of the environment, and for {NAME}");
    options.details(
        "The variable is set on all nodes. The option may be repeated. `\\,` is a comma, and an empty value unsets the "
        "variable.");
    options.value("--seconds", "N", seconds, "End each trial after that long, and compare the time of a step");
    options.details(
        "Choose N well above the program's set-up. A trial is ended by SIGTERM, and 30 s later by SIGKILL.");
    options.value("-o,--output", "DIR", output, "The folder for the runs, their output, the table and the page");
    options.details(
        "It gets `sweep.html`, `sweep.csv`, the journal `sweep.trials`, and for each run a folder such as "
        "`r4-t2.parscope` and its output, `r4-t2.out`. No run is overwritten, and the folder of another command is "
        "refused.");
    options.value("--repeats", "N", repeats, "The most runs of a trial that is too close to tell; by default 3");
    options.details("It takes 1 to 100. Too close is 8% between single runs, and then their own spread.");
    options.value("--efficiency", "PERCENT", efficiency, "The least scaling efficiency that is advised; by default 70");
    options.details("The advised trial is the largest that is still so efficient, unless a smaller one is faster.");
    options.flag("--dry-run", is_dry, "Only print the plan");
    options.value("-f,--format", "NAME", format, "text, csv or json");
    options.details("CSV and JSON are only the table.");
    options.choices({{"text"}, {"csv"}, {"json"}});
    TableOptions shape;
    shape.add_to(options);
    const std::optional<Words> command = options.parse_before_command(words);
    if (!command) return 0;
    if (shape.wants_meanings) return describe(compare::about_sweep, format);
    if (command->empty() || !output)
        throw Error(command->empty() ? "there is no command to try" : "sweep needs a folder for its runs: -o DIR",
                    "For example: parscope sweep --ranks 1,2,4 -o trials -- mpirun -np {ranks} ./app");
    if (launch::is_inside_launcher(*command))
        throw Error("a launcher has started sweep, which has to start the launcher itself",
                    "Put it into the job's script, before srun or mpirun.");
    const bool is_text = choice_of("format", format.value_or("text"), {"text", "csv", "json"}) == 0;
    const table::Selection selection = shape.selection(is_text);
    Sweeping sweeping{
        .plan = plan_of(*command, ranks, threads, settings), .folder = *output, .news = is_text ? stdout : stderr};
    compare::Sweep& sweep = sweeping.plan.sweep;
    if (seconds) sweep.seconds = positive_number("--seconds", *seconds);
    if (repeats) sweeping.max_runs = whole_number("--repeats", *repeats, 1, 100);
    if (efficiency)
        sweep.min_efficiency =
            static_cast<double>(whole_number("--efficiency", efficiency->substr(0, efficiency->find('%')), 1, 100)) /
            100;
    const auto chosen_rows = [&] {
        table::Table rows = sweep_table(sweep, verdict_of(sweep));
        select_rows(rows, selection);
        return rendered(rows, selection, format.value_or("text"));
    };
    chosen_rows();  // a misspelt column is better told now

    const std::string what =
        table::printable((sweep.seconds ? fmt::format("--seconds {:g} -- ", *sweep.seconds) : "") + sweep.command);
    take_up(sweeping, SweepJournal::read(sweeping.folder, what));
    if (is_dry) {
        print(format_plan(sweeping.plan, sweeping.max_runs));
        return 0;
    }
    SweepJournal journal(sweeping.folder, what);
    sweeping.tell(format_plan(sweeping.plan, sweeping.max_runs) + '\n');
    const int interruption = run_trials(sweeping, journal);
    const compare::Verdict verdict = verdict_of(sweep);
    const std::string files = write_results(sweeping, verdict);
    sweeping.tell("\n");
    print(is_text && !shape.is_given() ? text::screen_of(sweep, verdict, table::Style::of(STDOUT_FILENO))
                                       : chosen_rows());
    sweeping.tell(fmt::format("{}More: {}\n",
                              interruption != 0 ? "\nThe sweep was interrupted. The same line resumes it.\n" : "\n",
                              table::printable(files)));
    return interruption != 0 ? 128 + interruption : verdict.advised ? 0 : 1;
}

}  // namespace parscope::cli
