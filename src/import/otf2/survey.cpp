#include "import/otf2/survey.hpp"

namespace parscope::importing::otf2 {
namespace {

bool holds_all(const Record& record) {
    return record.tag == OTF2_COLLECTIVE_OP_BARRIER ||
           (record.received > 0 &&
            (record.tag == OTF2_COLLECTIVE_OP_ALLREDUCE || record.tag == OTF2_COLLECTIVE_OP_ALLGATHER ||
             record.tag == OTF2_COLLECTIVE_OP_ALLTOALL));
}

}  // namespace

void Survey::read(Archive& archive, std::span<const TracedProcess> processes, ProgressBar& progress) {
    for (const TracedProcess& process : processes) {
        if (!process.rank) continue;
        RankTally tally;
        for (const OTF2_LocationRef location : process.locations)
            read_location(archive, location, process.rank.value_or(0), tally, progress);
        add_rank(process.rank.value_or(0), tally);
    }
}

void Survey::read_location(Archive& archive, OTF2_LocationRef location, Rank rank, RankTally& tally,
                           ProgressBar& progress) {
    constexpr size_t max_barriers = 256;
    Communicators communicators(archive, rank);
    RecordStream stream(archive, location);
    Nanoseconds entered = 0;
    uint64_t counted = 0;
    for (const Record* record = nullptr; (record = stream.front()) != nullptr; stream.pop()) {
        progress.advance(stream.events_read - std::exchange(counted, stream.events_read));
        const Record::Kind kind = record->kind;
        const bool is_send = kind == Record::send || kind == Record::post_send;
        if (kind == Record::enter) entered = record->time;
        if (kind == Record::collective || kind == Record::complete_collective) {
            const Collective operation = communicators.collective(*record);
            tally.operations[operation.communicator]++;
            if (kind != Record::collective || operation.members != std::ssize(archive.defined.ranks) ||
                !holds_all(*record) || location != archive.defined.ranks[rank])
                continue;
            std::vector<Stay>& stays = tally.barriers[operation.communicator];
            if (stays.size() < max_barriers) stays.push_back({entered, record->time});
        } else if (is_send || kind == Record::receive || kind == Record::complete_receive) {
            const std::optional<Message> message = communicators.message(*record);
            if (!message) continue;
            const Channel channel{message->communicator, is_send ? rank : message->peer, is_send ? message->peer : rank,
                                  message->tag};
            const auto found = unreceived_.try_emplace(channel).first;
            if ((found->second += is_send ? 1 : -1) == 0) unreceived_.erase(found);
            if (unreceived_.size() > RunBuilder::max_names)
                archive.refuse("has too many different senders, receivers and tags to import");
        }
    }
}

// The middle of what the barriers allow. The analysis of waiting refines it by the messages, and takes out drift.
void Survey::add_rank(Rank rank, const RankTally& tally) {
    for (const auto& [communicator, count] : tally.operations) {
        std::optional<uint64_t>& agreed = operations_.try_emplace(communicator, count).first->second;
        if (agreed != count) agreed.reset();
    }
    if (!first_) first_ = tally;
    Nanoseconds min_offset = INT64_MIN;
    Nanoseconds max_offset = INT64_MAX;
    for (const auto& [communicator, stays] : tally.barriers) {
        const std::vector<Stay>* theirs = find_in(first_->barriers, communicator);
        if (theirs == nullptr || theirs->size() != stays.size() || !operations_[communicator]) continue;
        for (size_t i = 0; i < stays.size(); i++) {
            const Nanoseconds lower = std::max(min_offset, (*theirs)[i].entered - stays[i].left);
            const Nanoseconds upper = std::min(max_offset, (*theirs)[i].left - stays[i].entered);
            if (lower > upper) break;  // the clocks have drifted
            std::tie(min_offset, max_offset) = std::pair(lower, upper);
        }
    }
    if (min_offset > 0 || max_offset < 0) offsets_[rank] = min_offset + (max_offset - min_offset) / 2;
}

bool Survey::is_matchable(Rank sender, Rank receiver, const Message& message) const {
    return unreceived_.empty() || !unreceived_.contains({message.communicator, sender, receiver, message.tag});
}

bool Survey::is_matchable(const Collective& operation) const {
    const std::optional<uint64_t>* count = find_in(operations_, operation.communicator);
    return count == nullptr || count->has_value();
}

Nanoseconds Survey::offset_of(Rank rank) const {
    const Nanoseconds* offset = find_in(offsets_, rank);
    return offset != nullptr ? *offset : Nanoseconds();
}

}  // namespace parscope::importing::otf2
