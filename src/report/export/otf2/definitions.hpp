// The definitions of an archive that is being written. They are numbered as events need them, and written last.
#pragma once

#include "import/otf2/library.hpp"
#include "report/export/partners.hpp"

namespace parscope::exporting::otf2 {

using importing::otf2::AttributeKind;
using importing::otf2::Failures;

class DefinitionWriter {
public:
    DefinitionWriter(const TraceScope& scope, const Partners& partners);

    OTF2_StringRef string(const std::string& text);
    OTF2_RegionRef region(const Slice& slice);

    // Undefined if it is unknown.
    OTF2_CallingContextRef caller(SiteId site);

    // The ranks of all worlds are numbered in one sequence, by which events name them in every communicator.
    uint32_t rank(const model::Process& process, Rank in_world) const {
        return first_ranks_[process.world.value_or(0)] + in_world;
    }
    OTF2_CommRef communicator(const model::Process& process, uint64_t identity) const;
    OTF2_RmaWinRef window(OTF2_CommRef communicator);

    // Locations are numbered from 0, and the ranks' main threads come first, with or without events.
    OTF2_LocationRef location(const Strand& strand, size_t lane);
    void set_events(OTF2_LocationRef location, uint64_t count) { locations_[location].events = count; }
    uint64_t events(OTF2_LocationRef location) const { return locations_[location].events; }
    size_t location_count() const { return locations_.size(); }

    void write(OTF2_GlobalDefWriter* writer, Nanoseconds length, const Failures& failures);

private:
    struct Region {
        OTF2_StringRef name = 0;
        OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
        OTF2_Paradigm paradigm = OTF2_PARADIGM_USER;
        OTF2_StringRef file = OTF2_UNDEFINED_STRING;
        uint32_t line = 0;
        OTF2_StringRef description = 0;
        auto operator<=>(const Region&) const = default;
    };

    struct Caller {
        OTF2_RegionRef region = 0;
        OTF2_StringRef file = 0;
        uint32_t line = 0;
    };

    struct Group {
        OTF2_StringRef name = 0;
        OTF2_SystemTreeNodeRef node = 0;
    };

    struct Location {
        OTF2_StringRef name = 0;
        OTF2_LocationGroupRef group = 0;
        uint64_t events = 0;
    };

    OTF2_RegionRef number(const Region& region);
    Region describe(const Slice& slice);
    void add_group(const std::string& name, const model::Process* process);
    std::vector<uint64_t> members_of(int world, const CommunicatorUse& use) const;
    void write_places(OTF2_GlobalDefWriter* writer, const Failures& failures);
    void write_communicators(OTF2_GlobalDefWriter* writer, const Failures& failures);
    void write_strings(OTF2_GlobalDefWriter* writer, const Failures& failures);

    const TraceScope& scope_;
    const Partners& partners_;
    std::map<std::string, OTF2_StringRef> string_numbers_;
    std::vector<const std::string*> strings_;
    size_t written_strings_ = 0;
    std::map<Region, OTF2_RegionRef> region_numbers_;
    std::vector<Region> regions_;
    std::vector<std::optional<OTF2_RegionRef>> site_regions_;
    std::map<std::pair<const model::Series*, uint32_t>, OTF2_RegionRef> span_regions_;
    std::vector<std::optional<OTF2_CallingContextRef>> site_callers_;
    std::vector<Caller> callers_;
    std::vector<uint32_t> first_ranks_{0};  // by world, and then the number of all
    std::map<std::pair<int, uint64_t>, OTF2_CommRef> communicators_;
    std::map<OTF2_CommRef, OTF2_RmaWinRef> window_numbers_;
    std::vector<OTF2_CommRef> windows_;
    std::map<const model::Process*, OTF2_LocationGroupRef> group_numbers_;
    std::vector<Group> groups_;
    std::vector<Location> locations_;
};

}  // namespace parscope::exporting::otf2
