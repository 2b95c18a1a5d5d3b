#include "import/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace parscope::importing {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds drawing_pause(200);

bool can_draw() {
    const char* terminal = getenv("TERM");
    return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb") &&
           (tcgetpgrp(STDERR_FILENO) < 0 || tcgetpgrp(STDERR_FILENO) == getpgrp());
}

}  // namespace

ProgressBar::ProgressBar(std::string doing, uint64_t total)
    : doing_(std::move(doing)),
      total_(std::max<uint64_t>(total, 1)),
      next_look_(can_draw() ? 0 : UINT64_MAX),
      next_drawing_(steady_clock::now() + drawing_pause) {}

ProgressBar::~ProgressBar() {
    if (is_drawn_) fputs("\r\033[K", stderr);
}

void ProgressBar::look() {
    constexpr size_t width = 30;
    constexpr uint64_t max_looks = 2000;
    next_look_ = done_ + total_ / max_looks + 1;
    if (steady_clock::now() < next_drawing_) return;
    next_drawing_ = steady_clock::now() + drawing_pause;
    const double share = std::min(static_cast<double>(done_) / static_cast<double>(total_), 1.0);
    const auto filled = static_cast<size_t>(share * width);
    fputs(fmt::format("\r{} [{}{}] {:3.0f}%\033[K", doing_, std::string(filled, '#'), std::string(width - filled, '.'),
                      100 * share)
              .c_str(),
          stderr);
    is_drawn_ = true;
}

}  // namespace parscope::importing
