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

// How the time of a unit will go on, after the latest report.
class Outlook {
public:
    // From reports as `rate_of` takes them, which must show an advance.
    Outlook(std::span<const Report> reports, double rate);

    // The time of so many more units, and the range in which that probably lies.
    double time_of(double units) const { return along_trend(units, has_trend_ ? max_parts : 0); }
    std::pair<double, double> range_of(double units) const;

    // How many more fit in a time.
    double units_in(double time) const;

private:
    // The reports are cut into three parts of equally many units. A trend is followed for only so many more.
    static constexpr int max_parts = 5;

    double along_trend(double units, int parts) const;

    bool has_trend_ = false;  // else all take as long as now
    double part_ = 0;         // units
    double unit_time_ = 0;    // now
    double change_ = 0;       // of that, in the next part
    double curvature_ = 1;    // each part's change, over that of the part before
    double spread_ = 0.25;    // a share, of an estimate without a trend
};

}  // namespace parscope::analysis
