#include "cli/loading.hpp"

#include <thread>

namespace parscope::cli {

bool has_unheard_nodes(const model::Run& run) { return run.empty_logs != 0; }

model::Run load_when(const format::Path& path, const std::function<bool(const model::Run&)>& is_complete,
                     model::RunFiles* files) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    for (auto pause = 5ms;; pause = std::min(2 * pause, 500ms)) {
        if (files != nullptr) *files = model::RunFiles(path);
        model::Run run = model::load_run(path);
        if ((is_complete(run) && !has_unheard_nodes(run)) || std::chrono::steady_clock::now() > deadline) return run;
        std::this_thread::sleep_for(pause);
    }
}

// They look for requests at least every 1.6 s.
model::Run load_with_news(const format::Path& path, model::Range range) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    Nanoseconds asked_at = 0;
    if (model::Run run = model::load_run(path, range); model::ask_for_news(run)) {
        asked_at = run.read_at;
    } else {
        return run;
    }
    const auto asked = std::chrono::steady_clock::now();
    for (;;) {
        std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(200ms + 4 * (asked - start), 2s));
        model::Run run = model::load_run(path, range);
        const auto has_answered = [&](const model::Segment& segment) {
            return segment.has_ended || segment.last_snapshot > asked_at;
        };
        if ((run.unnamed_locations == 0 && std::ranges::all_of(run.segments, has_answered)) ||
            std::chrono::steady_clock::now() > asked + 2s)
            return run;
    }
}

}  // namespace parscope::cli
