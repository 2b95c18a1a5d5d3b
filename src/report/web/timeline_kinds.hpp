// Names the timeline's states, and numbers them and their kinds as they are met.
#pragma once

#include "analysis/gpu/sites.hpp"
#include "analysis/regions/hierarchy.hpp"
#include "analysis/threads/blocking.hpp"
#include "report/web/timeline.hpp"

namespace parscope::web {

class Kinds {
public:
    // The path's is the first, so that 0 can mean "not yet known" for the others.
    enum : uint8_t { path, summed };

    // It adds to the timeline's `states` and `kinds`.
    Kinds(const analysis::Analysis& analysis, const analysis::Hierarchy& hierarchy, Timeline& timeline);

    uint32_t of_call(SiteId site, Kind::Form form);
    uint32_t of_span(const model::Series& series, uint32_t span_kind, Kind::Form form = Kind::single);
    uint32_t on_gpu(const analysis::GpuSites& sites, const model::Series& series, Kind::Form form = Kind::single);
    uint32_t of_blocked(const analysis::BlockingCall& call, Kind::Form form = Kind::single);

    // The same, inside a state of its own name.
    uint32_t inner(uint32_t kind);

    const Kind& operator[](uint32_t kind) const { return timeline_.kinds[kind]; }
    size_t size() const { return timeline_.kinds.size(); }

private:
    uint32_t kind_of(const State& state, Kind kind);
    Kind::Place named(const model::Place& place) const;
    Kind::Place place_at(LocationId location) const;

    const analysis::Analysis& analysis_;
    const model::Code& code_;
    const analysis::Hierarchy& hierarchy_;
    Timeline& timeline_;
    std::map<State, uint32_t> state_numbers_;
    std::map<Kind, uint32_t> kind_numbers_;
};

}  // namespace parscope::web
