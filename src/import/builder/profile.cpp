// Samples, counts of calls, and counters.
#include <algorithm>

#include "import/builder/state.hpp"

namespace parscope::importing {
namespace {

Series<schema::Arc>& arc_between(ThreadState& thread, LocationId caller, LocationId callee) {
    Series<schema::Callee>& parent = thread.work().callees[callee];
    if (parent.number == 0) thread.add(parent, {}, callee);
    Series<schema::Arc>& arc = thread.work().arcs[{caller, callee}];
    if (arc.number == 0) thread.add(arc, {}, caller, parent.number);
    return arc;
}

int64_t bounded_weight(int64_t weight) { return std::clamp<int64_t>(weight, 0, INT64_MAX / 2); }

}  // namespace

void ThreadBuilder::sample(Nanoseconds time, StackId stack, int64_t weight) {
    state_->add_sample(state_->advance(time), stack, bounded_weight(weight));
}

void ThreadBuilder::sample(StackId stack, int64_t weight) {
    state_->run.has_untimed_samples = true;
    state_->add_sample(state_->now, stack, bounded_weight(weight));
}

void ThreadBuilder::count_calls(LocationId caller, LocationId callee, uint64_t calls) {
    state_->changing(arc_between(*state_, caller, callee)).calls += calls;
    state_->run.has_untimed_samples = true;
}

void ThreadBuilder::count(std::string_view counter, uint64_t value) {
    constexpr size_t max_counters = 4096;
    std::vector<std::string>& names = state_->run.job.counters;
    const ptrdiff_t place = std::ranges::find(names, counter) - names.begin();
    if (place == std::ssize(names)) {
        require_at_most(names.size() + 1, max_counters, "counters");
        names.emplace_back(counter);
    }
    state_->gain(schema::Counted::hardware, 0, static_cast<int32_t>(place)).count += value;
}

}  // namespace parscope::importing
