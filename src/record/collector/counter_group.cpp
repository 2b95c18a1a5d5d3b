#include "record/collector/counter_group.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>

#include "record/collector/mapping.hpp"

namespace parscope::collector {

CounterGroup::CounterGroup(std::span<const channel::Formula> formulas, pid_t thread) {
    for (const channel::Formula& formula : formulas) counters_.push_back(add(formula, thread));
    if (events_.empty() || ioctl(*events_.front().descriptor, PERF_EVENT_IOC_ENABLE, 0) != 0)
        counters_.assign(counters_.size(), {});
    reading_.resize(1 + events_.size());
}

CounterGroup::Counter CounterGroup::add(const channel::Formula& formula, pid_t thread) {
    const size_t before = events_.size();
    const size_t terms = std::min(size_t{formula.term_count}, std::size(formula.terms));
    Counter counter{text_in(formula.postfix)};
    for (const channel::EventCode& code : std::span(formula.terms, terms)) {
        counter.events.push_back(std::ranges::find(events_, code, &Event::code) - events_.begin());
        if (counter.events.back() < events_.size()) continue;
        perf_event_attr attributes = channel::attributes_of(code);
        attributes.read_format = PERF_FORMAT_GROUP;
        attributes.pinned = attributes.disabled = events_.empty() ? 1 : 0;
        const int leader = events_.empty() ? -1 : *events_.front().descriptor;
        Descriptor descriptor(
            static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, -1, leader, PERF_FLAG_FD_CLOEXEC)));
        if (!descriptor) {
            events_.resize(before);
            return {};
        }
        events_.push_back({code, std::move(descriptor)});
    }
    return counter;
}

bool CounterGroup::read() {
    const auto size = static_cast<ssize_t>(std::span(reading_).size_bytes());
    return !events_.empty() && ::read(*events_.front().descriptor, reading_.data(), size) == size;
}

std::optional<int64_t> CounterGroup::value(size_t place) const {
    if (!counts(place)) return std::nullopt;
    std::vector<uint64_t> terms;
    for (const size_t event : counters_[place].events) terms.push_back(reading_[1 + event]);
    return channel::evaluate(counters_[place].postfix.c_str(), terms);
}

}  // namespace parscope::collector
