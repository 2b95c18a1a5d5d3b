// Regions and marks. A region inside itself adds to the outer one's series, as the probe's do.
#include <algorithm>

#include "import/builder/state.hpp"

namespace parscope::importing {
namespace {

void pause_innermost(ThreadState& thread) {
    if (thread.work().regions.empty()) return;
    auto& metrics = thread.changing(*thread.work().regions.back().path);
    metrics.self += thread.run.stored(thread.now) - std::exchange(metrics.self_since, {});
}

void resume_innermost(ThreadState& thread) {
    if (!thread.work().regions.empty())
        thread.changing(*thread.work().regions.back().path).self_since = thread.run.stored(thread.now);
}

Series<schema::Region>& path_to(ThreadState& thread, RegionId region) {
    ThreadWork& work = thread.work();
    const uint32_t parent = work.regions.empty() ? 0 : work.regions.back().path->number;
    Series<schema::Region>& path = work.paths[uint64_t{parent} << 32 | static_cast<uint32_t>(region)];
    if (path.number == 0) [[unlikely]] {
        const RegionStyle& style = thread.run.regions.at(static_cast<size_t>(region));
        thread.add(path, {.name = style.name, .kind = style.kind, .file = style.file, .colour = style.colour}, {},
                   parent);
        path.metrics.line = style.line;
        path.metrics.first = thread.run.stored(thread.now);
    }
    return path;
}

}  // namespace

void ThreadBuilder::enter(Nanoseconds time, RegionId region) {
    ThreadState& thread = *state_;
    const Nanoseconds start = thread.advance(time);
    ThreadWork& work = thread.work();
    require_at_most(work.regions.size() + 1, RunBuilder::max_nesting, "regions inside each other");
    pause_innermost(thread);
    Series<schema::Region>*& open = work.open_regions[region];
    const bool is_recursive = open != nullptr;
    if (!is_recursive) {
        require_at_most(++work.path_length, RunBuilder::max_path_length, "different regions inside each other");
        open = &path_to(thread, region);
        open->metrics.since = thread.run.stored(start);
        open->metrics.mpi_before = thread.in_mpi;
    }
    open->metrics.calls++;
    open->metrics.nested += is_recursive ? 1 : 0;
    work.regions.push_back({region, open, start, is_recursive});
    resume_innermost(thread);
}

void ThreadState::leave_innermost() {
    ThreadWork& own = work();
    pause_innermost(*this);
    const OpenRegion left = own.regions.back();
    own.regions.pop_back();
    if (!left.is_recursive) {
        auto& metrics = left.path->metrics;
        const Nanoseconds length = now - left.start;
        metrics.least = metrics.timed++ == 0 ? length : std::min(metrics.least, length);
        metrics.greatest = std::max(metrics.greatest, length);
        metrics.time += length;
        metrics.mpi += std::min(in_mpi - std::exchange(metrics.mpi_before, {}), length);
        metrics.since = 0;
        own.open_regions[left.region] = nullptr;
        own.path_length--;
    }
    add_span(*left.path, left.start, now);
    resume_innermost(*this);
}

void ThreadBuilder::leave(Nanoseconds time, RegionId region) {
    ThreadState& thread = *state_;
    thread.advance(time);
    ThreadWork& work = thread.work();
    if (work.regions.empty() || work.regions.back().region != region) [[unlikely]] {
        if (work.open_regions[region] == nullptr)
            return thread.run.omit("the beginnings of some regions", 1,
                                   "The recording leaves them without being in them.");
        for (; work.regions.back().region != region; thread.leave_innermost())
            thread.run.omit("the ends of regions that overlap", 1, "They end with the region around them.");
    }
    thread.leave_innermost();
}

void ThreadBuilder::mark(Nanoseconds time, std::string_view text) {
    constexpr size_t max_texts = 1U << 16;
    ThreadState& thread = *state_;
    const Nanoseconds moment = thread.advance(time);
    auto& marks = thread.work().marks;
    auto known = marks.find(text);
    if (known == marks.end() && marks.size() >= max_texts) {
        thread.run.omit("the texts of some marks", 1, "A thread has too many different ones.");
        known = marks.find(text = "(other marks)");
    }
    if (known == marks.end()) {
        known = marks.try_emplace(std::string(text)).first;
        thread.add(known->second, {.text = text});
        known->second.metrics.first = thread.run.stored(moment);
    }
    auto& metrics = thread.changing(known->second);
    metrics.count++;
    metrics.latest = thread.run.stored(moment);
    thread.add_span(known->second, moment, moment);
}

}  // namespace parscope::importing
