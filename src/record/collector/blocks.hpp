// A process's events, samples and spans that the log does not hold yet.
#pragma once

#include <map>

#include "store/format/events.hpp"
#include "store/format/frames.hpp"
#include "store/format/samples.hpp"
#include "store/format/spans.hpp"

namespace parscope::collector {

// The frames that an Update will own.
struct OwnedFrames {
    std::string bytes;
    uint32_t count = 0;
};

class Blocks {
public:
    void add(uint32_t thread, const format::Event& event, std::span<const format::Part> parts);
    void add(uint32_t thread, const format::Sample& sample);
    void add(uint32_t thread, const format::Span& span);

    // About what they will take in the run.
    size_t size() const { return full_bytes_ + open_rows_ * usual_row_bytes; }

    void copy_to(format::ProcessUpdate& update, OwnedFrames& frames) const;

    // Returns how many events and samples there were.
    uint64_t clear();

private:
    static constexpr uint64_t block_rows = 1U << 15;
    static constexpr size_t usual_row_bytes = 4;

    struct Full {
        format::Block block;
        std::string frame;
    };

    template <class Writer>
    void note_row(uint32_t thread, Writer& writer, format::FrameKind kind);

    std::map<uint32_t, format::EventWriter> events_;
    std::map<uint32_t, format::SampleWriter> samples_;
    std::map<uint32_t, format::SpanWriter> spans_;
    std::pair<const uint32_t, format::EventWriter>* last_events_ = nullptr;
    std::vector<Full> full_;
    size_t full_bytes_ = 0;
    uint64_t open_rows_ = 0;
};

}  // namespace parscope::collector
