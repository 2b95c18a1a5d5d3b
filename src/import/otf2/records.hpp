// One location's events, as plain records that can be asked for one by one.
#pragma once

#include <deque>
#include <unordered_set>

#include "import/otf2/archive.hpp"

namespace parscope::importing::otf2 {

struct Record {
    enum Kind : uint8_t {
        moment,     // only its time is of use
        attribute,  // `subject` is an AttributeKind::Name. It comes before the record that has it
        enter,      // `subject` is the region
        leave,
        send,  // `subject` is the communicator, and `peer` a rank of that
        post_send,
        complete_send,
        receive,
        post_receive,
        complete_receive,
        cancel,
        collective,  // `peer` is the root, and `tag` the operation
        post_collective,
        complete_collective,
        access,
        file_transfer,
        counter,  // `subject` is the member, and `value` its value
        sample,   // `subject` is the context, and `tag` the sampler
        mark,     // `subject` is the string
        program,  // `subject` is its name, and `argument` records follow
        argument,
        exit
    };

    Kind kind = moment;
    uint32_t subject = 0;
    uint32_t peer = 0;
    uint32_t tag = 0;
    uint64_t value = 0;  // bytes, or of two the sent ones
    uint64_t received = 0;
    uint64_t request = 0;
    Nanoseconds time = 0;
};

class RecordStream {
public:
    RecordStream(Archive& archive, OTF2_LocationRef location);
    RecordStream(const RecordStream&) = delete;
    RecordStream& operator=(const RecordStream&) = delete;
    ~RecordStream() { archive_.close_events(reader_); }

    // Null at the end. Throws if the file is damaged.
    const Record* front() { return !records_.empty() || read_more() ? &records_.front() : nullptr; }
    void pop() {
        if (records_.front().kind == Record::complete_collective) [[unlikely]]
            completions_.erase(completions_.lower_bound(records_.front().request));
        records_.pop_front();
    }

    // OTF2 says what a non-blocking collective operation is only when it completes. Null if that is too far ahead.
    const Record* completion_of(uint64_t request);

    uint64_t events_read = 0;
    uint64_t events_used = 0;
    uint64_t other_values = 0;  // of metrics that are no counts
    uint64_t pauses = 0;        // in measuring

private:
    friend struct RecordCallbacks;

    bool read_more();

    Archive& archive_;
    OTF2_LocationRef location_;
    OTF2_EvtReader* reader_;
    std::deque<Record> records_;
    std::multimap<uint64_t, const Record*> completions_;  // among those, by request
    std::unordered_set<uint64_t> sends_;                  // EZTrace's requests
    bool is_at_end_ = false;
};

}  // namespace parscope::importing::otf2
