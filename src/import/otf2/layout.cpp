#include "import/otf2/layout.hpp"

#include <algorithm>

namespace parscope::importing::otf2 {
namespace {

std::string host_of(const Definitions& defined, OTF2_LocationGroupRef id) {
    const Definitions::LocationGroup* group = find_in(defined.location_groups, id);
    OTF2_SystemTreeNodeRef place = group != nullptr ? group->node : OTF2_UNDEFINED_SYSTEM_TREE_NODE;
    constexpr int deepest = 64;
    for (int depth = 0; depth < deepest && defined.tree.contains(place); depth++) {
        const Definitions::TreeNode& node = defined.tree.at(place);
        const bool* is_host = find_in(defined.is_host, place);
        const std::string& kind = defined.text(node.kind);
        if ((is_host != nullptr && *is_host) || (node.kind != node.name && (kind == "node" || kind == "hostname")))
            return defined.text(node.name);
        place = node.parent;
    }
    return {};
}

// An accelerator's streams count as threads of the process that used it.
OTF2_LocationGroupRef process_group(const Definitions& defined, const Definitions::Location& location) {
    const Definitions::LocationGroup* group = find_in(defined.location_groups, location.group);
    const bool is_owned = group != nullptr && group->type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR &&
                          group->creator != OTF2_UNDEFINED_LOCATION_GROUP;
    return is_owned ? group->creator : location.group;
}

// EZTrace gives the sizes that the call was given, whether or not they count on that rank.
std::optional<Bytes> bytes_by_eztrace(const Record& record, uint64_t others, bool is_root) {
    const uint64_t sent = record.value;
    const uint64_t received = record.received;
    if (others == 0) return Bytes();
    switch (record.tag) {
        case OTF2_COLLECTIVE_OP_BCAST:
        case OTF2_COLLECTIVE_OP_SCATTER: return is_root ? Bytes{others * sent, 0} : Bytes{0, received};
        case OTF2_COLLECTIVE_OP_GATHER: return is_root ? Bytes{0, others * received} : Bytes{sent, 0};
        case OTF2_COLLECTIVE_OP_REDUCE: return is_root ? Bytes{0, received} : Bytes{sent, 0};
        case OTF2_COLLECTIVE_OP_ALLREDUCE: return Bytes{received, received};
        case OTF2_COLLECTIVE_OP_ALLGATHER:
        case OTF2_COLLECTIVE_OP_ALLTOALL: return Bytes{others * received, others * received};
        case OTF2_COLLECTIVE_OP_BARRIER: return Bytes();
        default: return std::nullopt;  // a rank's own block cannot be taken out
    }
}

}  // namespace

std::vector<TracedProcess> processes_of(const Archive& archive) {
    const Definitions& defined = archive.defined;
    std::map<OTF2_LocationGroupRef, TracedProcess> by_group;
    for (size_t rank = 0; rank < defined.ranks.size(); rank++) {
        const Definitions::Location* location = find_in(defined.locations, defined.ranks[rank]);
        if (location == nullptr) archive.refuse("is damaged: a rank's location is not defined");
        TracedProcess& process = by_group[location->group];
        if (process.rank) archive.refuse("has two ranks in one process, which parscope cannot show");
        process = {Rank(rank), {}, {defined.ranks[rank]}};
    }
    for (const auto& [id, location] : defined.locations) {
        if (location.type == OTF2_LOCATION_TYPE_METRIC || archive.events_of(id) == 0U) continue;
        std::vector<OTF2_LocationRef>& locations = by_group[process_group(defined, location)].locations;
        if (locations.empty() || locations.front() != id) locations.push_back(id);
    }
    std::vector<TracedProcess> processes;
    for (auto& [group, process] : by_group) {
        process.node = host_of(defined, group);
        if (process.locations.size() > 1 || archive.events_of(process.locations.front()) != 0U)
            processes.push_back(std::move(process));
    }
    std::ranges::stable_sort(processes, {},
                             [](const TracedProcess& process) { return process.rank.value_or(INT32_MAX); });
    return processes;
}

const Communicators::View& Communicators::view_of(OTF2_CommRef id) {
    const auto [known, is_new] = views_.try_emplace(id, View{id});
    View& view = known->second;
    const Definitions::Communicator* communicator = is_new ? find_in(archive_.defined.communicators, id) : nullptr;
    if (communicator == nullptr) return view;
    const Definitions::Group* one = find_in(archive_.defined.groups, communicator->group);
    const Definitions::Group* other = find_in(archive_.defined.groups, communicator->remote_group);
    for (int side = 0; side < 2 && view.own == nullptr; side++, std::swap(one, other)) {
        if (one == nullptr) continue;
        const auto place = std::ranges::find(one->members, static_cast<uint64_t>(rank_));
        if (place == one->members.end() && !one->is_self) continue;
        // Each rank has a communicator of its own under that one definition.
        view = {one->is_self ? id + (static_cast<uint64_t>(rank_ + 1) << 32) : id, one, other != nullptr ? other : one,
                Rank(place - one->members.begin())};
    }
    return view;
}

std::optional<Rank> Communicators::world_rank(const View& view, uint32_t peer) const {
    if (view.peers == nullptr) return std::nullopt;
    if (view.peers->is_self) return peer == 0 ? std::optional(rank_) : std::nullopt;
    const std::vector<uint64_t>& members = view.peers->members;
    const uint64_t rank = view.peers->has_world_ranks ? peer : peer < members.size() ? members[peer] : UINT64_MAX;
    return rank < archive_.defined.ranks.size() ? std::optional(Rank(rank)) : std::nullopt;
}

std::optional<Message> Communicators::message(const Record& record) {
    const View& view = view_of(record.subject);
    const auto tag = static_cast<int32_t>(record.tag);
    if (const std::optional<Rank> peer = world_rank(view, record.peer))
        return Message{*peer, tag, view.identity, record.value};
    if (static_cast<int32_t>(record.peer) < 0) return std::nullopt;
    return Message{schema::foreign_peer, tag, view.identity, record.value, false};
}

Collective Communicators::collective(const Record& record) {
    const View& view = view_of(record.subject);
    Collective operation{.communicator = view.identity};
    if (view.own != nullptr) {
        const size_t size = view.own->is_self ? 1 : view.own->members.size();
        operation.members = static_cast<int32_t>(size + (view.peers != view.own ? view.peers->members.size() : 0));
        operation.own_rank = view.own_rank;
        operation.root = record.peer == OTF2_COLLECTIVE_ROOT_SELF         ? rank_
                         : record.peer == OTF2_COLLECTIVE_ROOT_THIS_GROUP ? schema::no_peer
                                                                          : world_rank(view, record.peer);
    }
    if (record.tag >= OTF2_COLLECTIVE_OP_CREATE_HANDLE) return operation;
    if (!archive_.is_eztrace) {
        operation.bytes = {record.value, record.received};
    } else if (view.own != nullptr) {
        operation.bytes = bytes_by_eztrace(record, operation.members - 1, operation.root == rank_);
    }
    return operation;
}

}  // namespace parscope::importing::otf2
