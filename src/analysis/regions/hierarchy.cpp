#include "analysis/regions/hierarchy.hpp"

#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "store/format/colour.hpp"

namespace parscope::analysis {
namespace {

std::string mpe_name(auto event) { return fmt::format("MPE event {:.0f}", static_cast<double>(event)); }

// The Fortran module's routines, and the functions of other tools' interfaces.
bool only_passes_on(const SourcePlace& place) {
    const auto is_in = [&](std::string_view start) { return place.function.starts_with(start); };
    return std::ranges::any_of(std::array{"parscope::", "nvtx", "Kokkos::", "cali::", "cali_", "__itt_"}, is_in) ||
           table::base_name(place.file) == "parscope.f90";
}

// PerfStubs names a function's timer as TAU does: "solve [{solver.c} {12}]".
void take_place_from_name(Region& region) {
    const size_t file = region.name.rfind(" [{");
    const size_t line = region.name.rfind("} {");
    if (!region.name.ends_with("}]") || file == 0 || line == std::string::npos || file > line) return;
    region.place = {region.name.substr(file + 3, line - file - 3),
                    static_cast<uint32_t>(std::strtoul(&region.name[line + 3], nullptr, 10))};
    region.name.resize(file);
}

}  // namespace

std::string SourcePlace::format() const { return line != 0 ? table::format_line(file, line) : function; }

Hierarchy::Hierarchy(const Run& run) : run_(run) {
    for (const Process& process : run.processes) read_descriptions(process);
    for (const Process& process : run.processes)
        if (process.rank) add_regions(process);
    for (Region& region : regions)
        std::ranges::stable_sort(region.children, {}, [&](uint32_t child) { return regions[child].first; });
}

void Hierarchy::read_descriptions(const Process& process) {
    for (const auto& caller : process.metrics<schema::RegionCaller>()) callers_.emplace(caller.parent, caller.location);
    for (const auto& style : process.metrics<schema::RegionStyle>()) {
        const auto*& known = properties_[{style.name, style.property}];
        if (known == nullptr || known->set <= style.set) known = &style;
    }
    for (const auto& events : process.metrics<schema::MpeEvents>()) {
        mpe_events_[mpe_name(events.end)] = {&events, false};
        mpe_events_[mpe_name(events.start)] = {&events, events.start < events.end && events.start + 1 == events.end};
    }
}

SourcePlace Hierarchy::caller_of(const model::Series& series) const {
    std::vector<LocationId> locations{series.location};
    for (auto [caller, end] = callers_.equal_range(&series); caller != end; ++caller)
        locations.push_back(caller->second);
    for (const LocationId location : locations) {
        for (const model::Place& place : run_.code.locations[location].places) {
            SourcePlace found{run_.code.files[place.file], place.line, run_.code.name_of(place.function)};
            if (location != 0 && !only_passes_on(found)) return found;
        }
    }
    return {};
}

Region Hierarchy::describe(const RegionRow& own) const {
    Region region{.name = described(own.name),
                  .kind = own.kind,
                  .place = place_of(own),
                  .colour = format::css_colour(own.colour)};
    if (const auto event = mpe_events_.find(own.name); event != mpe_events_.end())
        region.colour = format::css_colour(event->second.description->colour);
    if (own.is_unnamed) region.name = "MPI_Pcontrol(1)";
    take_place_from_name(region);
    // It is known by its first instruction, which may belong to something that was inlined.
    if (region.name.empty()) {
        const model::Place& place = run_.code.locations[own.location].places.back();
        region.name = run_.code.name_of(place.function);
        region.place = {run_.code.files[place.file], place.line};
    }
    return region;
}

void Hierarchy::add_regions(const Process& process) {
    std::set<std::string> wrong;
    for (const RegionRow& own : process.metrics<schema::Region>()) {
        const auto event = mpe_events_.find(own.name);
        if (event == mpe_events_.end() || event->second.can_be_guessed) continue;
        // It has taken the next event for its end.
        wrong.insert({own.name, mpe_name(std::stod(own.name.substr(own.name.rfind(' '))) + 1)});
    }
    for (const RegionRow& own : process.metrics<schema::Region>()) {
        const uint32_t parent = own.parent != nullptr ? number_of(*own.parent) : 0;
        if (wrong.contains(own.name)) {
            guessed_wrong_.insert(&own);
            numbers_[&own] = parent;
            continue;
        }
        Region region = describe(own);
        // What the program has named is one region, wherever it begins.
        const SourcePlace place = region.kind == "region" ? SourcePlace() : region.place;
        const auto [known, is_new] =
            by_identity_.try_emplace({parent, region.name, region.kind, place.file, place.line}, regions.size());
        if (is_new) {
            region.parent = parent;
            region.depth = regions[parent].depth + 1;
            region.path = parent == 0 ? region.name : regions[parent].path + '/' + region.name;
            regions[parent].children.push_back(known->second);
            regions.push_back(std::move(region));
        }
        Nanoseconds& first = regions[numbers_[&own] = known->second].first;
        first = std::min(first, own.first.value_or(model::never));
    }
}

uint32_t Hierarchy::number_of(const model::Series& series) const {
    const auto found = numbers_.find(&series);
    return found != numbers_.end() ? found->second : 0;
}

const std::string& Hierarchy::described(const std::string& text) const {
    const auto event = mpe_events_.find(text);
    return event != mpe_events_.end() ? event->second.description->name : text;
}

std::string Hierarchy::property(const std::string& region, const std::string& name) const {
    const auto found = properties_.find({region, name});
    return found != properties_.end() ? found->second->value : "";
}

std::vector<std::string> unbalanced_regions(const Query& query) {
    std::optional<Hierarchy> hierarchy;
    std::map<std::pair<bool, std::string>, int64_t> counts;  // the ends first
    for (const Process* process : query.processes()) {
        for (const auto& fault : process->metrics<schema::Unbalanced>()) {
            if (fault.count == 0) continue;
            if (!hierarchy) hierarchy.emplace(query.run());
            const RegionRow* region = fault.parent_as<schema::Region>();
            const SourcePlace place = region != nullptr ? hierarchy->place_of(*region) : hierarchy->place_of(fault);
            const std::string where =
                place.format().empty() ? "" : (place.line != 0 ? " at " : " in ") + place.format();
            const std::string words = region != nullptr
                                          ? fmt::format("'{}', begun{}, was not ended", region->name, where)
                                          : fmt::format("{}{} had no region {}to end", fault.call, where,
                                                        fault.name.empty() ? "" : fmt::format("'{}' ", fault.name));
            counts[{region != nullptr, words}] += fault.count;
        }
    }
    std::vector<std::string> faults;
    faults.reserve(counts.size());
    for (const auto& [fault, count] : counts)
        faults.push_back(fault.second + (count > 1 ? fmt::format(" ({} times)", table::with_commas(count)) : ""));
    return faults;
}

}  // namespace parscope::analysis
