#include "report/export/partners.hpp"

namespace parscope::exporting {
namespace {

using schema::PartKind;

uint64_t mixed(uint64_t hash, uint64_t more) {
    hash = (hash ^ more) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    return hash ^ hash >> 29;
}

// Of all that are numbered in one sequence.
uint64_t sequence_of(const model::Process& process, const format::Part& part) {
    const uint64_t communicator = mixed(mixed(1, process.world.value_or(0)), part.communicator);
    if (is_collective(part.kind)) return communicator;
    const uint64_t own = static_cast<uint32_t>(process.rank.value_or(0));
    const uint64_t peer = static_cast<uint32_t>(part.peer);
    return mixed(mixed(communicator, is_sending(part.kind) ? own << 32 | peer : peer << 32 | own),
                 static_cast<uint32_t>(part.tag) % schema::tag_classes);
}

}  // namespace

void Partners::Numbers::add(uint32_t number) {
    if (!runs_.empty() && runs_.back().second + 1 == number) [[likely]] {
        runs_.back().second = number;
    } else if (!has(number)) {
        // Threads are read one after another, and may have taken turns.
        runs_.insert(std::ranges::upper_bound(runs_, std::pair(number, number)), {number, number});
    }
}

bool Partners::Numbers::has(uint32_t number) const {
    const auto later = std::ranges::upper_bound(runs_, std::pair(number, UINT32_MAX));
    return later != runs_.begin() && std::prev(later)->second >= number;
}

void Partners::Numbers::keep_only(const Numbers& other) {
    std::vector<std::pair<uint32_t, uint32_t>> both;
    auto theirs = other.runs_.begin();
    for (auto own = runs_.cbegin(); own != runs_.end() && theirs != other.runs_.end();) {
        const std::pair shared(std::max(own->first, theirs->first), std::min(own->second, theirs->second));
        if (shared.first <= shared.second) both.push_back(shared);
        ++(own->second < theirs->second ? own : theirs);
    }
    runs_ = std::move(both);
}

Partners::Partners(const TraceScope& scope) {
    for (const model::Process* process : scope.processes)
        if (process->is_rank) add_process(*process);
}

void Partners::add_process(const model::Process& process) {
    const model::Range range = process.segment->range;
    const Rank rank = process.rank.value_or(0);
    std::unordered_map<uint64_t, Numbers> entered;
    std::set<uint64_t> posted;
    const auto add = [&](const format::Part& part) {
        const uint64_t sequence = sequence_of(process, part);
        const auto use = [&]() -> CommunicatorUse& {
            CommunicatorUse& found = communicators[{process.world.value_or(0), part.communicator}];
            found.ranks.insert(rank);
            return found;
        };
        if (is_collective(part.kind)) {
            const auto [numbers, is_new] = entered.try_emplace(sequence);
            if (is_new) use().members = part.tag;
            if (part.needs == schema::Needs::lower_ranks) use().places[rank] = part.peer;
            // One that does not block needs both its calls.
            if (part.kind == PartKind::collective_posted) posted.insert(identity(process, part));
            if (part.kind == PartKind::collective ||
                (part.kind == PartKind::collective_done && posted.erase(identity(process, part)) != 0))
                numbers->second.add(part.number);
        } else if (part.kind == PartKind::access) {
            if (part.peer >= 0) use().ranks.insert(part.peer);
        } else if (part.peer >= 0 && !only_names_partner(part.kind)) {
            const auto [channel, is_new] = channels_.try_emplace(sequence);
            if (is_new) use().ranks.insert(part.peer);
            if (part.kind == PartKind::send_cancelled) cancelled_.emplace(sequence, part.posted);
            if (part.kind == PartKind::receive) channel->second.received.add(part.number);
            if (part.kind == PartKind::send || part.kind == PartKind::send_posted)
                channel->second.sent.add(part.number);
        }
    };
    for (const auto& [number, thread] : process.threads)
        for (model::EventStream stream(process, thread, range); stream.next();)
            if (is_selected(process, stream.event))
                for (const format::Part& part : stream.parts) add(part);
    for (const auto& [sequence, numbers] : entered) {
        Gathering& gathering = gatherings_[sequence];
        if (gathering.ranks++ == 0) gathering.entered = numbers;
        gathering.entered.keep_only(numbers);
    }
}

bool Partners::is_whole(const model::Process& process, const format::Part& part) const {
    if (part.number == 0) return false;
    if (is_collective(part.kind)) {
        const auto found = gatherings_.find(sequence_of(process, part));
        return found != gatherings_.end() && found->second.ranks == part.tag && found->second.entered.has(part.number);
    }
    if (is_sending(part.kind) && cancelled_.contains({sequence_of(process, part), part.posted})) return false;
    const auto found = channels_.find(sequence_of(process, part));
    return found != channels_.end() && found->second.sent.has(part.number) && found->second.received.has(part.number);
}

uint64_t Partners::identity(const model::Process& process, const format::Part& part) {
    return mixed(sequence_of(process, part), part.number) | uint64_t{1} << 63;
}

}  // namespace parscope::exporting
