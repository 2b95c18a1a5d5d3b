// When a task will be done.
#pragma once

#include <optional>
#include <span>

namespace parscope::analysis {

// Times here are seconds.
struct Report {
    double time = 0;
    double done = 0;
};

// From some of a task's reports, in order, which include its first and its latest. Nothing if they show no advance.
//
// It is the mean over all of them, so uneven steps even out. The first half of the time counts ever less towards the
// beginning, so a slow start is soon forgotten, and no report changes its weight at a stroke.
std::optional<double> rate_of(std::span<const Report> reports);

// What remains at `now`. The step under way counts as done for no more than an average step's time, `step`, so the end
// moves away while a task is stuck.
double remaining_time(const Report& latest, double total, double rate, double step, double now);

}  // namespace parscope::analysis
