// Samples, counts of calls, and counters.
#include <algorithm>

#include "import/builder/state.hpp"

namespace parscope::interchange {
namespace {

Figures& callee_entry(ThreadState& thread, PlaceId callee) {
    const auto location = static_cast<uint32_t>(callee);
    Figures& figures = thread.work().entries[{Subject::callee, location, 0}];
    if (figures.entry == 0) thread.add_entry(figures, Subject::callee, {.location = location});
    return figures;
}

Figures& arc_entry(ThreadState& thread, PlaceId caller, PlaceId callee) {
    const uint32_t parent = callee_entry(thread, callee).entry;
    const auto location = static_cast<uint32_t>(caller);
    Figures& figures = thread.work().entries[{Subject::arc, location, parent}];
    if (figures.entry == 0) thread.add_entry(figures, Subject::arc, {.parent = parent, .location = location});
    return figures;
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

void ThreadBuilder::count_calls(PlaceId caller, PlaceId callee, uint64_t calls) {
    int64_t& sum = state_->changing(arc_entry(*state_, caller, callee)).now[figure::arc_calls];
    sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + calls);  // a damaged file may hold any number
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

}  // namespace parscope::interchange
