#include <algorithm>
#include <cmath>

#include "import/otf2/archive.hpp"

namespace parscope::importing::otf2 {
namespace {

// Makes a callback from a function whose first parameter is the Definitions.
template <class Note, class... Fields>
OTF2_CallbackCode define(void* definitions, Fields... fields) {
    Note()(*static_cast<Definitions*>(definitions), fields...);
    return OTF2_CALLBACK_SUCCESS;
}

#define PARSCOPE_ON_DEFINITION(kind, ...)                                                                   \
    {                                                                                                       \
        const auto note = __VA_ARGS__;                                                                      \
        OTF2_GlobalDefReaderCallbacks_Set##kind##Callback(callbacks, define<std::decay_t<decltype(note)>>); \
    }

// EZTrace gives its first two groups one number.
void add_group(Definitions& all, OTF2_GroupRef id, OTF2_GroupType type, OTF2_GroupFlag flags,
               std::vector<uint64_t> members) {
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
        all.ranks = std::move(members);
    } else if (type == OTF2_GROUP_TYPE_COMM_GROUP || type == OTF2_GROUP_TYPE_COMM_SELF) {
        all.groups[id] = {type == OTF2_GROUP_TYPE_COMM_SELF, (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0,
                          std::move(members)};
    }
}

void listen_to_system(OTF2_GlobalDefReaderCallbacks* callbacks) {
    PARSCOPE_ON_DEFINITION(ClockProperties, [](Definitions& all, auto resolution, auto offset, auto, auto) {
        all.ticks_a_second = resolution;
        all.first_tick = offset;
    })
    PARSCOPE_ON_DEFINITION(SystemTreeNode, [](Definitions& all, auto id, auto name, auto kind, auto parent) {
        all.tree[id] = {name, kind, parent};
    })
    PARSCOPE_ON_DEFINITION(SystemTreeNodeDomain, [](Definitions& all, auto id, auto domain) {
        all.is_host[id] |= domain == OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY;
    })
    PARSCOPE_ON_DEFINITION(LocationGroup, [](Definitions& all, auto id, auto, auto type, auto node, auto creator) {
        all.location_groups[id] = {type, node, creator};
    })
    PARSCOPE_ON_DEFINITION(Location, [](Definitions& all, auto id, auto name, auto type, auto, auto group) {
        all.locations[id] = {name, type, group};
    })
    PARSCOPE_ON_DEFINITION(
        Group, [](Definitions& all, auto id, auto, auto type, auto paradigm, auto flags, auto count, auto members) {
            if (paradigm == OTF2_PARADIGM_MPI) add_group(all, id, type, flags, {members, members + count});
        })
    PARSCOPE_ON_DEFINITION(Comm, [](Definitions& all, auto id, auto, auto group, auto, auto) {
        all.communicators[id] = {group, OTF2_UNDEFINED_GROUP};
    })
    PARSCOPE_ON_DEFINITION(InterComm, [](Definitions& all, auto id, auto, auto one, auto other, auto, auto) {
        all.communicators[id] = {one, other};
    })
    PARSCOPE_ON_DEFINITION(RmaWin, [](Definitions& all, auto id, auto, auto over, auto) { all.windows[id] = over; })
}

void listen_to_names(OTF2_GlobalDefReaderCallbacks* callbacks) {
    PARSCOPE_ON_DEFINITION(String, [](Definitions& all, auto id, auto text) { all.strings[id] = text; })
    PARSCOPE_ON_DEFINITION(Attribute,
                           [](Definitions& all, auto id, auto name, auto, auto) { all.attributes[id] = name; })
    PARSCOPE_ON_DEFINITION(Parameter, [](Definitions& all, auto id, auto name, auto) { all.parameters[id] = name; })
    PARSCOPE_ON_DEFINITION(Region, [](Definitions& all, auto id, auto name, auto symbol, auto description, auto role,
                                      auto paradigm, auto, auto file, auto line, auto) {
        all.regions[id] = {name, symbol, description, file, line, role, paradigm};
    })
    PARSCOPE_ON_DEFINITION(SourceCodeLocation, [](Definitions& all, auto id, auto file, auto line) {
        all.lines[id] = {file, line};
    })
    PARSCOPE_ON_DEFINITION(CallingContext, [](Definitions& all, auto id, auto region, auto line, auto parent) {
        all.contexts[id] = {region, line, parent};
    })
    PARSCOPE_ON_DEFINITION(MetricMember, [](Definitions& all, auto id, auto name, auto, auto, auto mode, auto type,
                                            auto, auto exponent, auto) {
        all.counters[id] = {name, mode, type != OTF2_TYPE_DOUBLE && exponent == 0};
    })
    PARSCOPE_ON_DEFINITION(MetricClass, [](Definitions& all, auto id, auto count, auto members, auto, auto) {
        all.metrics[id] = {members, members + count};
    })
    PARSCOPE_ON_DEFINITION(
        InterruptGenerator, [](Definitions& all, auto id, auto name, auto mode, auto base, auto exponent, auto period) {
            all.samplers[id] = {name, mode == OTF2_INTERRUPT_GENERATOR_MODE_TIME,
                                static_cast<double>(period) *
                                    std::pow(base == OTF2_BASE_BINARY ? 2 : 10, static_cast<double>(exponent))};
        })
}

#undef PARSCOPE_ON_DEFINITION

}  // namespace

OTF2_GlobalDefReaderCallbacks* definition_callbacks() {
    OTF2_GlobalDefReaderCallbacks* const callbacks = OTF2_GlobalDefReaderCallbacks_New();
    listen_to_system(callbacks);
    listen_to_names(callbacks);
    return callbacks;
}

const std::string& Definitions::text(OTF2_StringRef string) const {
    static const std::string none;
    const std::string* found = find_in(strings, string);
    return found != nullptr ? *found : none;
}

// A double would lose the nanoseconds of a clock that counts from 1970.
Nanoseconds Definitions::time(OTF2_TimeStamp tick) const {
    constexpr uint64_t nanoseconds = 1'000'000'000;
    constexpr Nanoseconds farthest = INT64_MAX / 4;
    const auto since = static_cast<int64_t>(tick - first_tick);
    if (ticks_a_second == nanoseconds) return std::clamp(Nanoseconds(since), -farthest, farthest);
    const long double exact = static_cast<long double>(since) * nanoseconds / static_cast<long double>(ticks_a_second);
    return static_cast<Nanoseconds>(std::clamp<long double>(exact, -farthest, farthest));
}

}  // namespace parscope::importing::otf2
