// Runs, each held against the first.
#pragma once

#include "analysis/compare/measures.hpp"

namespace parscope::compare {

inline Number time_of(const std::optional<Item>& item) {
    return item && item->is_timed ? Number(item->time) : std::nullopt;
}

// One item in the first run and in another. It is absent where that run did not measure its kind.
struct Change {
    Key key;
    std::optional<Item> before;
    std::optional<Item> after;
    double ideal_ratio = 1;

    Number change() const { return beyond(1); }

    // Beyond what perfect scaling would leave. On as many cores, that is the change.
    Number lost() const { return beyond(ideal_ratio); }

    Number beyond(double ratio) const {
        const Number from = time_of(before);
        const Number to = time_of(after);
        return from && to ? Number(*to - *from * ratio) : std::nullopt;
    }

    // The standard deviation that sampling gives to `lost`.
    double uncertainty() const;
};

struct Setting {
    Key key;
    std::optional<std::string> before;
    std::optional<std::string> after;
    bool matters = false;  // it is of a kind that changes a program's speed
};

class Comparison {
public:
    // It takes two runs or more. If their numbers of cores differ, it puts them in that order. Where two have finished,
    // those that have not come after `last`.
    Comparison(std::vector<Measures> runs, bool is_weak);

    const std::vector<Measures>& runs() const { return runs_; }
    const Measures& first() const { return runs_.front(); }
    const Measures& last() const { return runs_[last_]; }
    bool is_scaling() const { return first().cores != last().cores; }
    bool is_weak() const { return is_weak_; }

    // A run that stopped early has done less work, so that its time says nothing of its speed.
    bool can_time(const Measures& run) const { return first().has_finished() && run.has_finished(); }

    // Whether `time` is from MPI_Init to MPI_Finalize, which it is if all runs have those. Else it is the wall time.
    bool has_spans() const { return has_spans_; }
    double time(const Measures& run) const { return has_spans_ ? run.span.value_or(0) : run.wall; }

    // A rank's time in `run` over that in the first, if scaling were perfect.
    double ideal_ratio(const Measures& run) const;

    // In weak scaling, it counts the greater problem.
    Number speed_up(const Measures& run) const;
    double ideal_speed_up(const Measures& run) const { return static_cast<double>(run.cores) / first().cores; }
    Number scaling_efficiency(const Measures& run) const;

    // How well the time outside MPI scales.
    Number computation_scaling(const Measures& run) const;

    // The mean rank's time in one of `time_kinds`, and in all. In strong scaling it is that of all cores together,
    // which perfect scaling keeps the same.
    double spent_in(const Measures& run, size_t kind) const {
        return run.part_times[kind].value_or(0) * (is_scaling() && !is_weak_ ? run.cores : 1);
    }

    // Of the last run's mean rank in one of `time_kinds`, beyond what perfect scaling would leave.
    Number lost_in(size_t kind) const;

    // The greatest first, by `lost`. What starts and ends MPI is left out if `time` does not hold it.
    std::vector<Change> changes(const Measures& run) const;

    // Those that are worth a reader's while, and are not the chance of sampling. In scaling, only losses.
    std::vector<Change> notable_changes(const Measures& run) const;

    // Those that matter most come first.
    std::vector<Setting> changed_settings(const Measures& run) const;

private:
    std::vector<Measures> runs_;
    size_t last_;
    bool is_weak_;
    bool has_spans_;
};

}  // namespace parscope::compare
