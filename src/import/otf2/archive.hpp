// An archive that is being read, and its definitions. They may come in any order, so nothing is looked up until all
// have been read.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <unordered_map>

#include "import/otf2/library.hpp"
#include "store/format/messages.hpp"

namespace parscope::importing::otf2 {

struct Definitions {
    struct Region {
        OTF2_StringRef name, symbol, description, file;
        uint32_t line;
        OTF2_RegionRole role;
        OTF2_Paradigm paradigm;
    };
    struct TreeNode {
        OTF2_StringRef name, kind;
        OTF2_SystemTreeNodeRef parent;
    };
    struct LocationGroup {
        OTF2_LocationGroupType type;
        OTF2_SystemTreeNodeRef node;
        OTF2_LocationGroupRef creator;
    };
    struct Location {
        OTF2_StringRef name;
        OTF2_LocationType type;
        OTF2_LocationGroupRef group;
    };
    struct Group {
        bool is_self;
        bool has_world_ranks;  // events name its members as MPI_COMM_WORLD does
        std::vector<uint64_t> members;
    };
    struct Communicator {
        OTF2_GroupRef group, remote_group;
    };
    struct Counter {
        OTF2_StringRef name;
        OTF2_MetricMode mode;
        bool is_plain;  // whole numbers with no exponent
    };
    struct Context {
        OTF2_RegionRef region;
        OTF2_SourceCodeLocationRef line;
        OTF2_CallingContextRef parent;
    };
    struct Sampler {
        OTF2_StringRef name;
        bool is_timer;
        double period;  // seconds, or events
    };

    template <class Definition>
    using ById = std::unordered_map<uint32_t, Definition>;

    uint64_t ticks_a_second = 0;
    uint64_t first_tick = 0;
    ById<std::string> strings;
    ById<Region> regions;
    ById<TreeNode> tree;
    ById<bool> is_host;
    ById<LocationGroup> location_groups;
    std::map<OTF2_LocationRef, Location> locations;
    std::vector<OTF2_LocationRef> ranks;
    ById<Group> groups;  // of MPI's communicators
    ById<Communicator> communicators;
    ById<OTF2_CommRef> windows;
    ById<Counter> counters;
    ById<std::vector<OTF2_MetricMemberRef>> metrics;
    ById<Context> contexts;
    ById<std::pair<OTF2_StringRef, uint32_t>> lines;
    ById<Sampler> samplers;
    ById<OTF2_StringRef> attributes;
    ById<OTF2_StringRef> parameters;

    // Empty if it is not defined.
    const std::string& text(OTF2_StringRef string) const;
    Nanoseconds time(OTF2_TimeStamp tick) const;
};

// Null if there is none.
template <class Map>
const typename Map::mapped_type* find_in(const Map& map, typename Map::key_type key) {
    const auto found = map.find(key);
    return found != map.end() ? &found->second : nullptr;
}

class Archive {
public:
    // Throws if any of its files is missing or cut.
    explicit Archive(const std::filesystem::path& anchor);

    OTF2_EvtReader* open_events(OTF2_LocationRef location);
    void close_events(OTF2_EvtReader* events) const;

    // By the location's file, since a definition's count may be wrong. Nothing if that cannot be told.
    std::optional<uint64_t> events_of(OTF2_LocationRef location) const;

    [[noreturn]] void refuse(const std::string& why) const;

    std::filesystem::path path;
    Failures failures;
    std::string creator;
    bool has_all_messages = false;  // by its own word
    bool lacks_regions = false;
    bool is_eztrace = false;
    Definitions defined;
    std::unordered_map<OTF2_AttributeRef, AttributeKind::Name> known_attributes;

private:
    std::filesystem::path file_of(OTF2_LocationRef location, const char* extension) const;
    void read_definitions();
    void count_events();

    std::unique_ptr<OTF2_Reader, decltype(&OTF2_Reader_Close)> reader_;
    bool has_plain_files_ = false;
    std::unordered_map<OTF2_LocationRef, uint64_t> event_counts_;
    std::unordered_map<OTF2_LocationRef, bool> has_read_own_definitions_;
};

// The callbacks that fill a Definitions.
OTF2_GlobalDefReaderCallbacks* definition_callbacks();

}  // namespace parscope::importing::otf2
