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

bool EventReader::next(Event& event, std::vector<Part>& parts) {
    if (columns_[column::sites].at_end()) return false;
    const uint64_t site = columns_[column::sites].next();
    const uint64_t start = previous_end_ + columns_[column::gaps].next_signed();
    const uint64_t duration = columns_[column::durations].next();
    const uint64_t count = columns_[column::counts].next();
    previous_end_ = start + duration;
    event.kind = static_cast<schema::EventKind>(site % 4);
    event.site = SiteId(site / 4);
    event.start = static_cast<Nanoseconds>(start);
    event.end = static_cast<Nanoseconds>(previous_end_);
    event.busy = static_cast<Nanoseconds>(duration - std::min(duration, columns_[column::outside].next()));
    event.calls = event.kind == schema::EventKind::call ? 1 : count;
    starts_.push_back(event.start);
    for (uint64_t i = 0; event.kind == schema::EventKind::call && i < count && !columns_[column::kinds].at_end(); i++) {
        Part& part = parts.emplace_back();
        const uint64_t kind = columns_[column::kinds].next();
        const uint64_t place = columns_[column::communicators].next();
        const uint64_t posted = columns_[column::posted].next();
        part.kind = static_cast<schema::PartKind>(kind % 16);
        part.needs = static_cast<schema::Needs>(kind / 16);
        part.peer = Rank(columns_[column::peers].next_signed());
        part.tag = static_cast<int32_t>(columns_[column::tags].next_signed());
        part.communicator = place < identities_.size() ? identities_[place] : 0;
        part.number = numbers_[slot_of(part, place)] += static_cast<uint32_t>(columns_[column::numbers].next_signed());
        part.bytes = columns_[column::bytes].next();
        part.posted = posted % 2 == 0 && posted / 2 < starts_.size() ? starts_[starts_.size() - 1 - posted / 2]
                                                                     : static_cast<Nanoseconds>(start - posted / 2);
    }
    return true;
}

}  // namespace parscope::format
