#include "analysis/mpi/waiting/track_log.hpp"

#include <utility>

namespace parscope::analysis {
namespace {

// Communicators are hashes, which would take ten bytes each.
void pack(format::ColumnWriter& out, const format::Event& event, std::span<const format::Part> parts,
          Nanoseconds& last_end, uint64_t& last_communicator) {
    out.add(uint64_t{event.site} << 2 | static_cast<uint64_t>(event.kind));
    out.add_signed(event.start - std::exchange(last_end, event.end));
    out.add(event.end - event.start);
    out.add(event.end - event.start - event.busy);
    out.add(event.kind == schema::EventKind::call ? parts.size() : event.calls);
    for (const format::Part& part : parts) {
        out.add(static_cast<uint64_t>(part.needs) << 4 | static_cast<uint64_t>(part.kind));
        out.add_signed(part.peer);
        out.add_signed(part.tag);
        out.add(part.number);
        out.add(part.communicator ^ std::exchange(last_communicator, part.communicator));
        out.add(part.bytes);
        out.add_signed(event.start - part.posted);
    }
}

}  // namespace

TrackLog::TrackLog(const Track& track, const TimeSlice& slice, size_t max_kept)
    : track_(track), slice_(slice), max_kept_(max_kept), blocks_(track.process->threads.at(track.thread).events) {
    while (blocks_.size() > 1 && (*track.shift)(blocks_[1].range.from) < slice.read.from) blocks_ = blocks_.subspan(1);
}

void TrackLog::refill() {
    constexpr size_t max_beyond = 32;  // what lies after the slice is needed only for partners
    thread_local format::ColumnWriter out;
    out.clear();
    const Shift& shift = *track_.shift;
    Nanoseconds last_end = 0;
    size_t kept = 0;
    size_t beyond = 0;
    const bool may_stop_early = !has_begun_;
    uint64_t communicator = 0;
    while (!blocks_.empty() && beyond == 0 && shift(blocks_.front().range.from) <= slice_.read.to) {
        model::EventStream stream(*track_.process->segment, blocks_.first(1), taken_);
        while (stream.next()) {
            if (!shift.knots.empty()) {
                model::convert_times(stream.event, shift);
                for (format::Part& part : stream.parts) part.posted = shift(part.posted);
            }
            has_begun_ |= stream.event.end >= slice_.read.from;
            if (!has_begun_) {
                out.clear();
                last_end = 0;
                communicator = kept = 0;
            }
            pack(out, stream.event, stream.parts, last_end, communicator);
            taken_++;
            beyond += stream.event.end >= slice_.counted.to ? 1 : 0;
            if (++kept >= max_kept_ || (may_stop_early && beyond == max_beyond)) break;
        }
        const Nanoseconds begin = shift(blocks_.front().range.from);
        if (begin >= slice_.counted.from && begin < slice_.counted.to) damaged_blocks += stream.damaged_blocks;
        if (kept >= max_kept_ || (may_stop_early && beyond == max_beyond)) break;
        blocks_ = blocks_.subspan(1);
        taken_ = 0;
    }
    packed_ = std::vector(out.bytes().begin(), out.bytes().end());
    reader_ = format::ColumnReader({packed_.data(), packed_.size()});
    event.end = 0;
    communicator_ = 0;
}

bool TrackLog::next() {
    if (reader_.at_end()) refill();
    if (reader_.at_end()) return false;
    const uint64_t site = reader_.next();
    event.kind = static_cast<schema::EventKind>(site & 3);
    event.site = SiteId(site >> 2);
    event.start = event.end + reader_.next_signed();
    event.end = event.start + static_cast<Nanoseconds>(reader_.next());
    event.busy = event.end - event.start - static_cast<Nanoseconds>(reader_.next());
    const uint64_t count = reader_.next();
    event.calls = event.kind == schema::EventKind::call ? 1 : count;
    parts.resize(event.kind == schema::EventKind::call ? count : 0);
    for (format::Part& part : parts) {
        const uint64_t kinds = reader_.next();
        part.kind = static_cast<schema::PartKind>(kinds & 15);
        part.needs = static_cast<schema::Needs>(kinds >> 4);
        part.peer = Rank(reader_.next_signed());
        part.tag = static_cast<int32_t>(reader_.next_signed());
        part.number = static_cast<uint32_t>(reader_.next());
        part.communicator = communicator_ ^= reader_.next();
        part.bytes = reader_.next();
        part.posted = event.start - reader_.next_signed();
    }
    return true;
}

}  // namespace parscope::analysis
