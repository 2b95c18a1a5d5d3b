// How far a task has come. The program's annotations keep these figures, and the collector those that a log tells.
#pragma once

#include "record/channel/form.hpp"

namespace parscope::channel {

// `started` and `first_done` are of the first report since the task last began anew. `cut_short` counts the times
// that it did so before it was done.
#define PARSCOPE_PROGRESS_FIGURES(X) \
    X(real, done)                    \
    X(moment, updated) X(real, total) X(real, first_done) X(moment, started) X(level, reports) X(level, cut_short)
PARSCOPE_FORM(ProgressFigures, "progress", "name", "", history, PARSCOPE_PROGRESS_FIGURES);
#undef PARSCOPE_PROGRESS_FIGURES

// Such as a solver's iterations, which end when it has converged. Once may be a restart.
inline constexpr int cuts_of_a_bounded_task = 2;

// Threads may report a little out of order, so a small step back is no new beginning.
inline void advance(ProgressFigures& task, double done, double total, figure::moment now) {
    if (task.reports != 0 && done == task.done && total == task.total) return;
    if (task.reports == 0 || (done < task.done && (done <= task.first_done || done < task.done / 2))) {
        task.cut_short += task.reports != 0 && task.done < task.total ? 1 : 0;
        task.reports = 0;
        task.first_done = done;
        task.started = now;
    }
    task.reports++;
    task.total = total;
    task.updated = now;
    task.done = done;
}

}  // namespace parscope::channel
