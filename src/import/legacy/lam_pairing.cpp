#include "import/legacy/lam_pairing.hpp"

#include <algorithm>

#include "import/legacy/lam_calls.hpp"
#include "import/legacy/lam_datatypes.hpp"

namespace parscope::importing {

bool lacks_beginning(const LamProcess& process) {
    if (process.switches.empty()) return false;
    return std::ranges::none_of(process.records, [&](const LamRecord& record) {
        return record.kind == LamKind::on && record.time == process.switches.front().time;
    });
}

bool lacks_end(const LamProcess& process) {
    return !process.switches.empty() && process.switches.back().kind != LamKind::off;
}

std::span<const LamRecord> records_after_init(const LamProcess& process) {
    const auto first = std::ranges::find_if(
        process.records, [&](const LamRecord& record) { return record.time >= process.initialised.value_or(0); });
    return {first, process.records.end()};
}

Message message_of(const LamRecord& record, const LamContexts::Known& communicator) {
    const bool is_input = record.kind == LamKind::input;
    return {communicator.peer(is_input ? record.matched_peer : record.peer), is_input ? record.matched_tag : record.tag,
            communicator.identity};
}

bool is_collective(const LamRecord& record, const LamContexts::Known* communicator) {
    const LamFunction::Kind kind = lam_function(record.function).kind;
    return record.kind == LamKind::no_io && communicator != nullptr && communicator->communicator->remote.empty() &&
           (kind == LamFunction::collects || kind == LamFunction::makes_communicator);
}

LamPairing::LamPairing(const std::vector<LamProcess>& processes, LamIdentities& identities) {
    for (Rank rank = 0; rank < std::ssize(processes); rank++) add(processes[rank], rank, identities);
    for (auto& [communicator, series] : series_) {
        series.in_all = series.sides.size() < series.members ? 0 : series.sides.begin()->second.count;
        for (const auto& [rank, side] : series.sides) {
            series.is_even &= side.count == series.in_all;
            series.in_all = std::min(series.in_all, side.count);
        }
    }
}

void LamPairing::add(const LamProcess& process, Rank rank, LamIdentities& identities) {
    lacks_beginning_ |= lacks_beginning(process);
    lacks_end_ |= lacks_end(process);
    has_gaps_ |= process.switches.size() > 2;
    LamContexts contexts(process, rank, identities);
    for (const LamRecord& record : records_after_init(process)) {
        const LamContexts::Known* communicator = record.is_call() ? contexts.find(record.context) : nullptr;
        if (is_collective(record, communicator)) {
            Series& series = series_[communicator->identity];
            series.members = communicator->communicator->own.size();
            series.sides[rank].count++;
        } else if (communicator != nullptr && record.kind != LamKind::no_io) {
            const Message message = message_of(record, *communicator);
            if (record.kind == LamKind::input) {
                channels_[{message.peer, rank, message.communicator, message.tag}].receives.count++;
            } else {
                Channel& channel = channels_[{rank, message.peer, message.communicator, message.tag}];
                channel.sends.count++;
                channel.sizes.push_back(bytes_of(process, record).value_or(0));
            }
        }
        contexts.pass(record);
    }
}

std::optional<size_t> LamPairing::next_of(Side& side, size_t shared, bool is_even) const {
    const size_t place = side.asked++;
    if ((lacks_beginning_ && lacks_end_) || (has_gaps_ && !is_even)) return {};
    const size_t unshared = lacks_beginning_ ? side.count - shared : 0;
    if (place < unshared || place - unshared >= shared) return {};
    return place - unshared;
}

bool LamPairing::is_received(Rank rank, const Message& message) {
    Channel& channel = channels_[{rank, message.peer, message.communicator, message.tag}];
    const auto [shared, all] = std::minmax(channel.sends.count, channel.receives.count);
    return next_of(channel.sends, shared, shared == all).has_value();
}

std::optional<uint64_t> LamPairing::bytes_sent(Rank rank, const Message& message) {
    Channel& channel = channels_[{message.peer, rank, message.communicator, message.tag}];
    const auto [shared, all] = std::minmax(channel.sends.count, channel.receives.count);
    const std::optional<size_t> place = next_of(channel.receives, shared, shared == all);
    if (!place) return {};
    return channel.sizes[*place + (lacks_beginning_ ? channel.sends.count - shared : 0)];
}

bool LamPairing::is_joined(Rank rank, uint64_t communicator) {
    Series& series = series_[communicator];
    return next_of(series.sides[rank], series.in_all, series.is_even).has_value();
}

}  // namespace parscope::importing
