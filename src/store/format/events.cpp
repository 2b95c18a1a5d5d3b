#include "store/format/events.hpp"

#include <algorithm>

namespace parscope::format {
namespace {

namespace column {
enum : size_t {
    sites,
    gaps,
    durations,
    outside,
    counts,
    kinds,
    peers,
    tags,
    communicators,
    numbers,
    bytes,
    posted,
    identities
};
}  // namespace column

size_t slot_of(const Part& part, uint64_t place) {
    return (31 * place + 131 * static_cast<uint64_t>(part.peer) + 17 * static_cast<uint64_t>(part.tag) +
            static_cast<uint64_t>(part.kind)) %
           number_slots;
}

}  // namespace

void EventWriter::add(const Event& event, std::span<const Part> parts) {
    const Nanoseconds duration = std::max<Nanoseconds>(event.end - event.start, 0);
    columns_[column::sites].add(uint64_t{event.site} * 4 + static_cast<uint64_t>(event.kind));
    columns_[column::gaps].add_signed(event.start - block_.last_ns);
    columns_[column::durations].add(duration);
    columns_[column::outside].add(duration - std::clamp<Nanoseconds>(event.busy, 0, duration));
    columns_[column::counts].add(event.kind == schema::EventKind::call ? parts.size() : event.calls);
    if (block_.count++ == 0) block_.first_ns = event.start;
    block_.last_ns = event.start + duration;
    starts_.push_back(event.start);
    if (event.kind == schema::EventKind::call)
        for (const Part& part : parts) add_part(event, part);
}

void EventWriter::add_part(const Event& event, const Part& part) {
    const uint64_t place = place_of(part.communicator);
    uint32_t& previous = numbers_[slot_of(part, place)];
    columns_[column::kinds].add(static_cast<uint64_t>(part.needs) * 16 + static_cast<uint64_t>(part.kind));
    columns_[column::peers].add_signed(part.peer);
    columns_[column::tags].add_signed(part.tag);
    columns_[column::communicators].add(place);
    columns_[column::numbers].add_signed(int64_t{part.number} - previous);
    columns_[column::bytes].add(part.bytes);
    columns_[column::posted].add(part.posted >= event.start ? 0 : code_of_posting(part.posted));
    previous = part.number;
}

uint64_t EventWriter::place_of(uint64_t communicator) {
    if (last_place_ == nullptr || last_place_->first != communicator) {
        const auto [place, is_new] = places_.try_emplace(communicator, places_.size());
        if (is_new) columns_[column::identities].add(communicator);
        last_place_ = &*place;
    }
    return last_place_->second;
}

uint64_t EventWriter::code_of_posting(Nanoseconds posted) const {
    // It is seldom far back. Starts are in order but for callbacks, where a miss costs only bytes.
    size_t reach = 1;
    while (reach < starts_.size() && starts_[starts_.size() - 1 - reach] > posted) reach *= 2;
    auto found = starts_.end() - static_cast<ptrdiff_t>(std::min(reach + 1, starts_.size()));
    if (*found != posted) found = std::lower_bound(found, starts_.end(), posted);
    if (found != starts_.end() && *found == posted) return 2 * static_cast<uint64_t>(starts_.end() - found - 1);
    return 2 * static_cast<uint64_t>(starts_.back() - posted) + 1;
}

void EventWriter::clear() {
    block_ = {};
    for (ColumnWriter& written : columns_) written.clear();
    numbers_ = {};
    starts_.clear();
    places_.clear();
    last_place_ = nullptr;
}

void EventReader::open(std::string content) {
    content_ = std::move(content);
    split_columns(content_, columns_);
    numbers_ = {};
    starts_.clear();
    identities_.clear();
    previous_end_ = 0;
    while (!columns_[column::identities].at_end()) identities_.push_back(columns_[column::identities].next());
}

bool EventReader::read(EventBatch& batch) {
    std::array<std::array<uint64_t, EventBatch::capacity>, column::kinds> numbers;
    const size_t size = batch.size = columns_[column::sites].read(numbers[column::sites]);
    for (size_t which = column::gaps; which < column::kinds; which++)
        columns_[which].read(std::span(numbers[which]).first(size));
    starts_.resize(starts_.size() + size);
    const std::span starts = std::span(starts_).last(size);
    const uint64_t max_parts = columns_[column::kinds].bytes_left();
    uint64_t parts = 0;
    uint64_t end = previous_end_;
    for (size_t i = 0; i < size; i++) {
        const uint64_t start = end + signed_number(numbers[column::gaps][i]);
        const uint64_t duration = numbers[column::durations][i];
        const uint64_t count = numbers[column::counts][i];
        Event& event = batch.events[i];
        event.kind = static_cast<schema::EventKind>(numbers[column::sites][i] % 4);
        event.site = SiteId(numbers[column::sites][i] / 4);
        event.start = starts[i] = static_cast<Nanoseconds>(start);
        event.end = static_cast<Nanoseconds>(end = start + duration);
        event.busy = static_cast<Nanoseconds>(duration - std::min(duration, numbers[column::outside][i]));
        event.calls = event.kind == schema::EventKind::call ? 1 : count;
        parts += event.kind == schema::EventKind::call ? std::min(count, max_parts - parts) : 0;
        batch.part_ends[i + 1] = parts;
    }
    previous_end_ = end;
    read_parts(batch);
    return size != 0;
}

void EventReader::read_parts(EventBatch& batch) {
    thread_local std::vector<uint64_t> room;
    const size_t wanted = batch.part_ends[batch.size];
    room.resize(std::max(room.size(), wanted * (column::identities - column::kinds)));
    batch.parts.resize(std::max(batch.parts.size(), wanted));
    const auto read = [&, all = std::span(room)](size_t which, size_t count) {
        const std::span numbers = all.subspan((which - column::kinds) * wanted, count);
        return std::pair(numbers.data(), columns_[which].read(numbers));
    };
    const auto [kinds, size] = read(column::kinds, wanted);
    const uint64_t* const peers = read(column::peers, size).first;
    const uint64_t* const tags = read(column::tags, size).first;
    const uint64_t* const places = read(column::communicators, size).first;
    const uint64_t* const numbers = read(column::numbers, size).first;
    const uint64_t* const bytes = read(column::bytes, size).first;
    const uint64_t* const posted = read(column::posted, size).first;
    const std::span identities(identities_);
    const Nanoseconds* const starts = starts_.data();
    Part* const parts = batch.parts.data();
    for (size_t event = 0, in_block = starts_.size() - batch.size, i = 0; event < batch.size; event++, in_block++) {
        for (const size_t end = batch.part_ends[event + 1] = std::min<size_t>(batch.part_ends[event + 1], size);
             i < end; i++) {
            Part& part = parts[i];
            part.kind = static_cast<schema::PartKind>(kinds[i] % 16);
            part.needs = static_cast<schema::Needs>(kinds[i] / 16);
            part.peer = Rank(signed_number(peers[i]));
            part.tag = static_cast<int32_t>(signed_number(tags[i]));
            part.number = numbers_[slot_of(part, places[i])] += static_cast<uint32_t>(signed_number(numbers[i]));
            part.communicator = places[i] < identities.size() ? identities[places[i]] : 0;
            part.bytes = bytes[i];
            part.posted = posted[i] % 2 == 0 && posted[i] / 2 <= in_block
                              ? starts[in_block - posted[i] / 2]
                              : static_cast<Nanoseconds>(static_cast<uint64_t>(starts[in_block]) - posted[i] / 2);
        }
    }
}

}  // namespace parscope::format
