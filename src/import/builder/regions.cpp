// Regions and marks. A region inside itself adds to the outer one's entry, as the probe's do.
#include <algorithm>

#include "import/builder/state.hpp"

namespace parscope::interchange {
namespace {

void pause_innermost(ThreadState& thread) {
    if (thread.work().regions.empty()) return;
    auto& figures = thread.changing(*thread.work().regions.back().figures).now;
    figures[figure::self] += thread.run.stored(thread.now) - std::exchange(figures[figure::self_since], 0);
}

void resume_innermost(ThreadState& thread) {
    if (!thread.work().regions.empty())
        thread.changing(*thread.work().regions.back().figures).now[figure::self_since] = thread.run.stored(thread.now);
}

Figures& path_to(ThreadState& thread, RegionId region) {
    ThreadWork& work = thread.work();
    const uint32_t parent = work.regions.empty() ? 0 : work.regions.back().figures->entry;
    Figures& figures = work.paths[uint64_t{parent} << 32 | static_cast<uint32_t>(region)];
    if (figures.entry == 0) [[unlikely]] {
        const RegionStyle& style = thread.run.regions.at(static_cast<size_t>(region));
        thread.add_entry(figures, Subject::region,
                         {.parent = parent, .texts = {style.name, style.kind, style.file, style.colour}});
        figures.now[figure::line] = style.line;
        figures.now[figure::first] = thread.run.stored(thread.now);
    }
    return figures;
}

}  // namespace

void ThreadBuilder::enter(Nanoseconds time, RegionId region) {
    ThreadState& thread = *state_;
    const Nanoseconds start = thread.advance(time);
    ThreadWork& work = thread.work();
    require_at_most(work.regions.size() + 1, RunBuilder::deepest_nesting, "regions inside each other");
    pause_innermost(thread);
    Figures*& open = work.open_regions[region];
    const bool is_recursive = open != nullptr;
    if (!is_recursive) {
        require_at_most(++work.path_length, RunBuilder::longest_path, "different regions inside each other");
        open = &path_to(thread, region);
        open->now[figure::since] = thread.run.stored(start);
        open->now[figure::mpi_before] = thread.in_mpi;
    }
    open->now[figure::calls]++;
    open->now[figure::nested] += is_recursive ? 1 : 0;
    work.regions.push_back({region, open, start, is_recursive});
    resume_innermost(thread);
}

void ThreadState::leave_innermost() {
    ThreadWork& own = work();
    pause_innermost(*this);
    const OpenRegion left = own.regions.back();
    own.regions.pop_back();
    if (!left.is_recursive) {
        auto& figures = left.figures->now;
        const Nanoseconds length = now - left.start;
        figures[figure::least] = figures[figure::timed]++ == 0 ? length : std::min(figures[figure::least], length);
        figures[figure::greatest] = std::max(figures[figure::greatest], length);
        figures[figure::time] += length;
        figures[figure::mpi] += std::min(in_mpi - std::exchange(figures[figure::mpi_before], 0), length);
        figures[figure::since] = 0;
        own.open_regions[left.region] = nullptr;
        own.path_length--;
    }
    add_span(*left.figures, left.start, now);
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
        known = marks.emplace(text, Figures()).first;
        thread.add_entry(known->second, Subject::mark, {.texts = {std::string(text)}});
        known->second.now[figure::first_mark] = thread.run.stored(moment);
    }
    Figures& figures = thread.changing(known->second);
    figures.now[figure::marks]++;
    figures.now[figure::latest_mark] = thread.run.stored(moment);
    thread.add_span(figures, moment, moment);
}

}  // namespace parscope::interchange
