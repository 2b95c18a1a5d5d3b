#include "cli/complete_run.hpp"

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
    if (model::Run run = model::load_run(path, range); !model::ask_for_news(run)) return run;
    std::this_thread::sleep_for(std::chrono::seconds(2));
    return model::load_run(path, range);
}

}  // namespace parscope::cli
