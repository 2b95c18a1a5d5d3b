// `parscope top`.
#include "report/text/top.hpp"

#include <cmath>

#include "cli/loading.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "report/text/summary.hpp"

namespace parscope::cli {
namespace {

using analysis::Query;
using table::Style;
struct Screen {
    std::string text;
    bool is_last = false;
};

Screen screen_of(const std::string& path, const std::vector<std::pair<int, int>>& ranks, size_t height, Style style,
                 bool is_live) {
    constexpr Nanoseconds recent_past = 5'000'000'000;
    const model::Run run = is_live ? model::load_run(path) : load_with_news(path);
    if (is_live) model::ask_for_news(run);
    const analysis::Analysis analysis(run);
    const Query query{analysis, table::By::nothing, ranks};
    if (analysis.overview.status != analysis::Status::running) {
        query.require_ranks();
        return {text::summary_text(query, style), true};
    }
    const model::Run lately = model::load_run(path, {.from = analysis.overview.wall - recent_past});
    const analysis::Analysis recent(lately);
    return {text::top_text(query, recent, height, style)};
}

}  // namespace

int top(const Words& words) {
    using namespace std::chrono;
    constexpr int rest_for_work = 20;
    Options options("parscope top [RUN] [OPTIONS]",
                    "Shows a running job live, and its summary when it ends. The key q leaves it.");
    options.details(
        "It has a line for each rank: its shares of the last 5 s, its resident memory, and what it is doing now. Where "
        "the ranks do not fit, those that compute most and least are shown.");
    RankOption ranks;
    std::optional<std::string> update;
    bool is_once = false;
    ranks.add_to(options);
    options.value("--update", "SECONDS", update, "The time between screens; by default 1, or more for a large run");
    options.details("Without this option, `top` takes at most 5% of a core.");
    options.flag("--once", is_once, "Print one screen, as it does without a terminal");
    const std::optional<Words> others = options.parse(words);
    if (!others) return 0;
    const auto chosen = ranks.ranges();
    const double period_s = update ? std::min(positive_number("--update", *update), 86400.0) : 1;
    const std::string path = run_named_by(*others);
    const bool is_live = !is_once && isatty(STDOUT_FILENO) != 0;
    const auto next_screen = [&] {
        return screen_of(path, chosen, Terminal::height(), Style::of(STDOUT_FILENO), is_live);
    };

    auto start = steady_clock::now();
    Screen screen = next_screen();
    if (!screen.is_last && is_live) {
        for (Terminal terminal; !screen.is_last; screen = next_screen()) {
            Terminal::show(screen.text);
            const auto rest = duration_cast<milliseconds>((steady_clock::now() - start) * (update ? 0 : rest_for_work));
            if (!terminal.wait(std::max(milliseconds(std::llround(period_s * 1000)), rest))) return 0;
            start = steady_clock::now();
        }
    }
    print(screen.text);
    return 0;
}

}  // namespace parscope::cli
