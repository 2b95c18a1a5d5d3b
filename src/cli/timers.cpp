// `parscope timers`.
#include "record/timing/timers.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/options.hpp"
#include "cli/reference.hpp"
#include "cli/report.hpp"
#include "error/error.hpp"
#include "report/text/render.hpp"

namespace parscope::cli {
namespace {

using timing::Timer;
using TimerChoices = std::vector<timing::TimerChoice>;

table::Table timer_table(const std::vector<Timer>& timers, const TimerChoices& choices) {
    const auto seconds = [](std::optional<double> time) { return time ? table::Value(*time) : table::Value(); };
    table::Table result{{{"timer"},
                         {"kind"},
                         {"claimed_resolution_s", table::Unit::seconds},
                         {"resolution_s", table::Unit::seconds},
                         {"cost_s", table::Unit::seconds},
                         {"use_for"},
                         {"note"},
                         {"library"},
                         {"why_not"}}};
    for (const Timer& timer : timers) {
        std::string purposes;
        for (const timing::TimerChoice& choice : choices)
            if (choice.timer == &timer) purposes += (purposes.empty() ? "" : ", ") + choice.purpose;
        result.rows.push_back({timer.name, timer.kind, seconds(timer.metrics.claimed),
                               seconds(timer.metrics.resolution), seconds(timer.metrics.overhead),
                               table::text_or_null(purposes), table::text_or_null(timer.note),
                               table::text_or_null(timer.library), table::text_or_null(timer.why_not)});
    }
    return result;
}

// A cycle is less than a nanosecond.
table::Value format_timer(std::optional<double> time) {
    if (!time) return {};
    return *time < 0.995e-9 ? fmt::format("{:.2f} ns", *time * 1e9) : table::format_duration(*time);
}

std::string timer_notes(const std::vector<Timer>& timers) {
    std::string notes;
    const auto for_each_group = [&](std::string Timer::*text, std::string_view form) {
        Words names;
        for (size_t i = 0; i < timers.size(); i++) {
            names.push_back(timers[i].name);
            const std::string& own = timers[i].*text;
            if (i + 1 < timers.size() && timers[i + 1].*text == own) continue;
            const std::string line = fmt::format(fmt::runtime(form), fmt::join(names, ", "), table::printable(own));
            if (!own.empty()) notes += table::wrapped(line, 2) + '\n';
            names.clear();
        }
    };
    for_each_group(&Timer::library, "{}: from {}");
    for_each_group(&Timer::why_not, "Not measured: {}: {}");
    if (const std::string source = timing::clock_source(); !source.empty())
        notes += fmt::format("The kernel's clock source is {}.\n", source);
    return notes;
}

std::string timer_text(const std::vector<Timer>& timers, const TimerChoices& choices) {
    constexpr double errors_an_interval = 100;
    const auto amount = [](const char* name) { return table::Column{name, table::Unit::number}; };
    table::Table advice{{{"for"}, {"use"}, amount("within 1% from")}};
    for (const auto& [purpose, timer] : choices) {
        const bool is_sampled = timer->kind == "user" || timer->kind == "system";
        advice.rows.push_back(
            {purpose, timer->name, is_sampled ? table::Value() : format_timer(errors_an_interval * *timer->error())});
    }
    table::Table metrics{{{"timer"}, {"kind"}, amount("claimed"), amount("resolution"), amount("cost"), {"note"}}};
    for (const Timer& timer : timers)
        metrics.rows.push_back({timer.name, timer.kind, format_timer(timer.metrics.claimed),
                                format_timer(timer.metrics.resolution), format_timer(timer.metrics.overhead),
                                timer.note});
    metrics.note =
        "The resolution is the step that was seen from one call to the next. The cost is the overhead of one call.";
    const table::Style style = table::Style::of(STDOUT_FILENO);
    return text::as_text(advice, {}, style) + '\n' + text::as_text(metrics, {}, style) + timer_notes(timers);
}

}  // namespace

int timers(const Words& words) {
    Options options("parscope timers [OPTIONS]",
                    "Measures the resolution and the cost of each timer on this machine, and says which to use.");
    options.details(
        "It takes about a second, and covers the cycle counter, the timers of C, C++ and Fortran, `MPI_Wtime` and "
        "`omp_get_wtime`. Run it on a compute node.");
    std::optional<std::string> format, mpi;
    options.value("-f,--format", "NAME", format, "text, csv or json");
    options.details("CSV and JSON give the table `timers`.");
    options.choices({{"text"}, {"csv"}, {"json"}});
    options.value("--mpi", "LIBRARY", mpi, "The MPI to load; by default that of the mpiexec in PATH, or the loader's");
    options.details("It is started without a launcher, so for one that cannot be, use `srun -n 1 parscope timers`.");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    if (!others->empty()) throw Error(fmt::format("`timers` takes only options, not '{}'", others->front()));
    const bool is_text = choice_of("format", format.value_or("text"), {"text", "csv", "json"}) == 0;
    std::vector<Timer> measured = timing::system_timers();
    for (Timer& timer : timing::library_timers(mpi.value_or(""))) measured.push_back(std::move(timer));
    const TimerChoices choices = timing::choose_timers(measured);
    print(is_text ? timer_text(measured, choices) : rendered(timer_table(measured, choices), {}, format.value_or("")));
    return 0;
}

constexpr table::TableMeaning about_timers{
    .rows =
        "A row for each timer. The text of `parscope timers` has \"within 1% from\" too: 100 times the greater of the "
        "resolution and the overhead, which is the shortest interval worth timing.",
    .columns = {
        {"timer", "text", "The timer."},
        {"kind", "text", "What it measures: `wall`, `user` or `system` time, or `cpu` for the sum of the last two."},
        {"claimed_resolution_s", "seconds",
         "What the timer says of itself, as by `clock_getres` or `MPI_Wtick`, or else its unit."},
        {"resolution_s", "seconds",
         "The step from one reading to the next, where there was one: the lower quartile, or of a coarse timer the "
         "least. A fine timer's is about its overhead."},
        {"cost_s", "seconds", "The timer's overhead: the time of one reading, as the median of 21 batches of 1,000."},
        {"use_for", "text",
         "What it is advised for. That is the usual timer, unless another that never jumps is three times as good."},
        {"note", "text", "What to beware of."},
        {"library", "text", "The file that was loaded for it."},
        {"why_not", "text", "Why it could not be measured. Its figures are then null."}}};

}  // namespace parscope::cli
