#include "analysis/regions/hierarchy.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/table/format.hpp"
#include "store/format/colour.hpp"

namespace parscope::analysis {
namespace {

std::string mpe_name(double event) { return fmt::format("MPE event {:.0f}", event); }

// The Fortran module's routines, and NVTX's inline functions.
bool only_passes_on(const SourcePlace& place) {
    return place.function.starts_with("parscope::") || place.function.starts_with("nvtx") ||
           table::base_name(place.file) == "parscope.f90";
}

}  // namespace

std::string SourcePlace::words() const { return line != 0 ? table::format_line(file, line) : function; }

Hierarchy::Hierarchy(const Run& run) : run_(run) {
    for (const Process& process : run.processes) read_descriptions(process);
    for (const Process& process : run.processes)
        if (process.rank) add_regions(process);
    for (Region& region : regions)
        std::ranges::stable_sort(region.children, {}, [&](uint32_t child) { return regions[child].first; });
}

void Hierarchy::read_descriptions(const Process& process) {
    for (const model::Entry& entry : process.ledger.entries) {
        if (entry.is("caller")) callers_.emplace(process.ledger.find(entry.parent), entry.location);
        if (entry.is("region-style")) {
            const model::Entry*& known = properties_[{entry.text("name"), entry.text("property")}];
            if (known == nullptr || known->moment("set") <= entry.moment("set")) known = &entry;
        }
        if (entry.is("mpe-events")) {
            mpe_events_[mpe_name(entry["end"])] = {&entry, false};
            mpe_events_[mpe_name(entry["start"])] = {&entry, entry["end"] == entry["start"] + 1};
        }
    }
}

SourcePlace Hierarchy::place_of(const model::Entry& entry) const {
    if (!entry.text("file").empty()) return {entry.text("file"), static_cast<uint32_t>(entry["line"])};
    std::vector<LocationId> locations{entry.location};
    for (auto [caller, end] = callers_.equal_range(&entry); caller != end; ++caller)
        locations.push_back(caller->second);
    for (const LocationId location : locations) {
        for (const model::Place& place : run_.code.locations[location].places) {
            SourcePlace found{run_.code.files[place.file], place.line, run_.code.name_of(place.function)};
            if (location != 0 && !only_passes_on(found)) return found;
        }
    }
    return {};
}

Region Hierarchy::describe(const model::Entry& entry) const {
    Region region{.name = described(entry.text("name")),
                  .kind = entry.text("kind"),
                  .place = place_of(entry),
                  .colour = table::css_colour(entry.text("colour"))};
    if (const auto event = mpe_events_.find(entry.text("name")); event != mpe_events_.end())
        region.colour = table::css_colour(event->second.description->text("colour"));
    if (entry["is_unnamed"] != 0) region.name = "MPI_Pcontrol(1)";
    // It is known by its first instruction, which may belong to something that was inlined.
    if (region.name.empty()) {
        const model::Place& place = run_.code.locations[entry.location].places.back();
        region.name = run_.code.name_of(place.function);
        region.place = {run_.code.files[place.file], place.line};
    }
    return region;
}

void Hierarchy::add_regions(const Process& process) {
    const std::vector<const model::Entry*> entries = process.ledger.of("region");
    std::set<std::string> wrong;
    for (const model::Entry* entry : entries) {
        const auto event = mpe_events_.find(entry->text("name"));
        if (event == mpe_events_.end() || event->second.can_be_guessed) continue;
        // It has taken the next event for its end.
        wrong.insert({event->first, mpe_name(std::stod(event->first.substr(event->first.rfind(' '))) + 1)});
    }
    for (const model::Entry* entry : entries) {
        const model::Entry* outer = process.ledger.find(entry->parent);
        const uint32_t parent = outer != nullptr ? number_of(*outer) : 0;
        if (wrong.contains(entry->text("name"))) {
            guessed_wrong_.insert(entry);
            numbers_[entry] = parent;
            continue;
        }
        Region region = describe(*entry);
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
        Nanoseconds& first = regions[numbers_[entry] = known->second].first;
        first = std::min(first, entry->moment("first").value_or(model::never));
    }
}

uint32_t Hierarchy::number_of(const model::Entry& entry) const {
    const auto found = numbers_.find(&entry);
    return found != numbers_.end() ? found->second : 0;
}

const std::string& Hierarchy::described(const std::string& text) const {
    const auto event = mpe_events_.find(text);
    return event != mpe_events_.end() ? event->second.description->text("name") : text;
}

std::string Hierarchy::property(const std::string& region, const std::string& name) const {
    const auto found = properties_.find({region, name});
    return found != properties_.end() ? found->second->text("value") : "";
}

std::vector<std::string> unbalanced_regions(const Query& query) {
    std::optional<Hierarchy> hierarchy;
    std::map<std::pair<bool, std::string>, int64_t> counts;  // the ends first
    for (const Process* process : query.processes()) {
        for (const model::Entry* entry : process->ledger.of("unbalanced")) {
            if ((*entry)["count"] == 0) continue;
            if (!hierarchy) hierarchy.emplace(query.run());
            const model::Entry* region = process->ledger.find(entry->parent);
            const SourcePlace place = hierarchy->place_of(region != nullptr ? *region : *entry);
            const std::string where = place.words().empty() ? "" : (place.line != 0 ? " at " : " in ") + place.words();
            const std::string& name = (region != nullptr ? region : entry)->text("name");
            const std::string words = region != nullptr
                                          ? fmt::format("'{}', begun{}, was not ended", name, where)
                                          : fmt::format("{}{} had no region {}to end", entry->text("call"), where,
                                                        name.empty() ? "" : fmt::format("'{}' ", name));
            counts[{region != nullptr, words}] += std::llround((*entry)["count"]);
        }
    }
    std::vector<std::string> faults;
    faults.reserve(counts.size());
    for (const auto& [fault, count] : counts)
        faults.push_back(fault.second + (count > 1 ? fmt::format(" ({} times)", table::with_commas(count)) : ""));
    return faults;
}

}  // namespace parscope::analysis
