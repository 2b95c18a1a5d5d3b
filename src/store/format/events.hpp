// A block of one thread's events: the message Events of run.proto.
#pragma once

#include <array>
#include <unordered_map>

#include "store/format/columns.hpp"
#include "store/format/messages.hpp"

namespace parscope::format {

struct Event {
    schema::EventKind kind = schema::EventKind::call;
    SiteId site = 0;
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    Nanoseconds busy = 0;  // inside MPI
    uint64_t calls = 1;
};

struct Part {
    schema::PartKind kind = schema::PartKind::send;
    schema::Needs needs = schema::Needs::all;
    Rank peer = schema::no_peer;
    int32_t tag = 0;
    uint32_t number = 0;
    uint64_t communicator = 0;
    uint64_t bytes = 0;
    Nanoseconds posted = 0;
};

inline constexpr size_t event_columns = 13;
inline constexpr size_t number_slots = 1024;

class EventWriter {
public:
    void add(const Event& event, std::span<const Part> parts);

    const Block& block() const { return block_; }
    std::string content() const { return join_columns(columns_); }
    void clear();

private:
    void add_part(const Event& event, const Part& part);
    uint64_t place_of(uint64_t communicator);
    uint64_t code_of_posting(Nanoseconds posted) const;

    Block block_;
    std::array<ColumnWriter, event_columns> columns_;
    std::array<uint32_t, number_slots> numbers_{};
    std::vector<Nanoseconds> starts_;
    std::unordered_map<uint64_t, uint64_t> places_;
    const std::pair<const uint64_t, uint64_t>* last_place_ = nullptr;
};

// Some events in a row, and their parts.
struct EventBatch {
    static constexpr size_t capacity = 128;

    std::span<Part> parts_of(size_t event) {
        return {parts.data() + part_ends[event], parts.data() + part_ends[event + 1]};
    }

    size_t size = 0;
    std::array<Event, capacity> events;
    std::array<uint32_t, capacity + 1> part_ends{};  // after a 0
    std::vector<Part> parts;                         // there may be more than the events have
};

class EventReader {
public:
    EventReader() = default;
    EventReader(const EventReader&) = delete;
    EventReader& operator=(const EventReader&) = delete;

    void open(std::string content);

    // False at the end.
    bool read(EventBatch& batch);

private:
    void read_parts(EventBatch& batch);

    std::string content_;
    std::array<ColumnReader, event_columns> columns_;
    std::array<uint32_t, number_slots> numbers_{};
    std::vector<Nanoseconds> starts_;
    std::vector<uint64_t> identities_;
    uint64_t previous_end_ = 0;
};

}  // namespace parscope::format
