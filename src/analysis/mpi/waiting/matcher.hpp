// Joins the sides of each message and collective operation. It reads ahead of the call that it hands out, so that the
// other sides are known by then, and yet its memory does not grow with the log.
#pragma once

#include <array>
#include <unordered_set>

#include "analysis/mpi/waiting/merged_log.hpp"
#include "analysis/mpi/waiting/signals.hpp"
#include "analysis/mpi/waiting/window.hpp"

namespace parscope::analysis {

struct Message {
    uint32_t users = 0;
    TrackId sender = no_track;
    TrackId receiver = no_track;
    int32_t tag = 0;
    Nanoseconds sent = 0;                        // when the send began
    Nanoseconds posted = 0;                      // when the receive began
    Nanoseconds completing = 0;                  // when the call that finished the receive began
    Nanoseconds send_completing = model::never;  // the same of the send, after which its rank is not needed
    bool is_send_done = false;
    bool is_buffered = false;  // it lies in the sender's buffer even after that

    // No earlier message of its channel has shown that side, so that it may lie before what is read.
    bool may_be_sent_before = false;
    bool may_be_received_before = false;
};

// One collective operation.
struct Collective {
    struct Member {
        Nanoseconds time;
        TrackId track;
        Rank peer;
    };

    uint32_t users = 0;
    int32_t members = 0;
    int32_t left = 0;
    size_t sorted = 0;  // so many of the entries
    std::vector<Member> entries;
    uint64_t posted_bytes = 0;  // the least of any member, for the calls that complete it

    // What each member would otherwise search all the others for. It is valid until another enters.
    struct Found {
        Rank root = schema::no_peer;
        size_t root_place = 0;
        std::vector<std::pair<Rank, uint32_t>> last_up_to;  // by peer, the last place of it and all lower ones
        std::vector<std::pair<Rank, uint32_t>> places;      // by rank
        std::optional<std::vector<Rank>> missing;
        Rank absent = schema::no_peer;  // that has held another member up
        int searches = 0;               // for such a one
    } found;

    // For each replay of what_if.hpp: the latest time at which one of the first so many entries would have come.
    struct Replayed {
        size_t entries = 0;
        Nanoseconds latest = 0;
    };
    std::array<Replayed, 2> replayed;
};

// A part of a call, and the message or operation that it belongs to, or 0.
struct Link {
    format::Part part;
    uint32_t joined = 0;
};

// A logged event. Its links are to be had from the matcher.
struct Call {
    format::Event event;
    TrackId track = no_track;
    uint32_t links = 0;
    uint64_t first_link = 0;
    uint64_t next_on_track = UINT64_MAX;

    // The time inside MPI in a part of it. That of a streak, or of a call with callbacks, is taken to be spread evenly.
    double busy_in(Range part) const {
        const Nanoseconds length = event.end - event.start;
        const auto time = static_cast<double>(part.length());
        return event.busy == length ? time : static_cast<double>(event.busy) / static_cast<double>(length) * time;
    }
};

class Matcher {
public:
    Matcher(const Run& run, const Tracks& tracks, const TimeSlice& slice);

    // Null at the end. It is valid, with all that it links to, until the next.
    const Call* next();

    const Link& link(const Call& call, uint32_t which) const { return links_[call.first_link + which]; }
    const Message& message(const Link& link) const { return messages_[link.joined]; }

    // With its entries in order.
    Collective& collective(const Link& link);

    // The track's first event that has not been handed out, or null.
    const format::Event* upcoming(TrackId track) const {
        const Reader& reader = readers_[track];
        if (calls_.holds(reader.upcoming)) return &calls_[reader.upcoming].event;
        return log_.of(track).event;
    }

    const Signals& signals() const { return signals_; }

    uint64_t damaged_blocks() const { return log_.damaged_blocks(); }

private:
    struct Reader {
        uint64_t upcoming = UINT64_MAX;
        uint64_t last = UINT64_MAX;
        bool has_gaps = false;
    };

    // The messages from one rank to another that MPI keeps in order.
    struct Channel {
        Backlog<std::pair<uint32_t, uint32_t>> open;  // number and message, while a side is missing
        std::vector<uint64_t> receives;               // the latest links, in the order of their messages
        uint32_t last_posted = 0;                     // numbers of sends
        uint32_t last_done = 0;
        uint32_t first_sent = UINT32_MAX;
        uint32_t first_received = UINT32_MAX;
    };

    using Key = std::pair<uint64_t, uint64_t>;
    struct KeyHash {
        size_t operator()(const Key& key) const { return key.first * 0x9e3779b97f4a7c15 + key.second; }
    };

    Channel& channel_of(Key key);
    [[gnu::noinline]] Channel& find_channel(Key key);
    void read(TrackId track, const format::Event& event, std::span<const format::Part> parts);
    [[gnu::noinline, gnu::flatten]] void read_burst();
    bool is_ready(const Call& call);
    Channel* channel_for(TrackId track, const format::Part& part);
    bool was_done_before(Channel& channel, TrackId track, const format::Part& part);
    [[gnu::noinline]] void cancel_message(Channel& channel, const format::Part& part);
    uint32_t join_message(Channel& channel, TrackId track, const format::Event& event, const format::Part& part);
    [[gnu::noinline]] uint32_t join_collective(TrackId track, const format::Part& part);
    void keep_posting_order(Channel& channel, uint64_t link);
    void add_finalize();
    [[gnu::noinline]] void forget_unmatched();

    const Run& run_;
    const Tracks& tracks_;
    uint64_t min_reach_;
    uint64_t reach_;
    MergedLog log_;
    std::vector<Reader> readers_;
    Window<Call> calls_;
    Window<Link> links_;
    bool has_handed_out_ = false;

    Pool<Message> messages_;
    Pool<Collective> collectives_;
    std::unordered_map<Key, Channel, KeyHash> channels_;
    std::array<std::pair<Key, Channel*>, 4096> recent_channels_{};
    std::unordered_map<Key, uint32_t, KeyHash> open_collectives_;
    std::unordered_set<Key, KeyHash> posted_collectives_;  // by communicator, number and rank, until they are done
    Signals signals_;
    std::vector<uint8_t> is_site_buffered_;
    uint32_t finalize_ = 0;
    size_t max_in_use_;
};

}  // namespace parscope::analysis
