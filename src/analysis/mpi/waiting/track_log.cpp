#include "analysis/mpi/waiting/track_log.hpp"

#include <utility>

namespace parscope::analysis {
namespace {

constexpr size_t max_open_blocks = 64;
constexpr size_t packed_by_all = 1U << 25;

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

TrackLog::TrackLog(const Track& track, const TimeSlice& slice, size_t tracks)
    : track_(track),
      slice_(slice),
      keeps_block_(tracks <= max_open_blocks),
      is_shifted_(!track.shift->knots.empty()),
      max_packed_(keeps_block_ ? 2 : std::clamp<size_t>(packed_by_all / tracks, 320, 1U << 16)),
      blocks_(track.process->threads.at(track.thread).events) {
    while (blocks_.size() > 1 && (*track.shift)(blocks_[1].range.from) < slice.read.from) blocks_ = blocks_.subspan(1);
}

bool TrackLog::open_block() {
    if (blocks_.empty() || (*track_.shift)(blocks_.front().range.from) > slice_.read.to) return false;
    stream_ = std::make_unique<model::EventStream>(*track_.process->segment, blocks_.first(1), taken_);
    return true;
}

void TrackLog::close_block() {
    const Nanoseconds begin = (*track_.shift)(blocks_.front().range.from);
    if (begin >= slice_.counted.from && begin < slice_.counted.to) damaged_blocks += stream_->damaged_blocks;
    stream_.reset();
    blocks_ = blocks_.subspan(1);
    taken_ = 0;
}

void TrackLog::shift() {
    model::convert_times(stream_->event, *track_.shift);
    for (format::Part& part : stream_->parts) part.posted = (*track_.shift)(part.posted);
}

void TrackLog::refill() {
    constexpr size_t max_beyond = 32;  // what lies after the slice is needed only for partners
    thread_local format::ColumnWriter out;
    out.clear();
    Nanoseconds last_end = 0;
    size_t count = 0;
    size_t beyond = 0;
    const bool may_stop_early = !has_begun_;
    uint64_t communicator = 0;
    for (bool is_full = false; !is_full && beyond == 0 && open_block();) {
        while (!is_full && decode()) {
            has_begun_ |= stream_->event.end >= slice_.read.from;
            if (!has_begun_) {
                out.clear();
                last_end = 0;
                communicator = count = 0;
            }
            pack(out, stream_->event, stream_->parts, last_end, communicator);
            beyond += stream_->event.end >= slice_.counted.to ? 1 : 0;
            is_full = ++count >= max_packed_ || (may_stop_early && beyond == max_beyond);
        }
    }
    if (!keeps_block_) stream_.reset();
    packed_ = std::vector(out.bytes().begin(), out.bytes().end());
    reader_ = format::ColumnReader({packed_.data(), packed_.size()});
    unpacked_.end = 0;
    communicator_ = 0;
}

bool TrackLog::unpack() {
    event = nullptr;
    if (reader_.at_end()) refill();
    if (reader_.at_end()) return false;
    const uint64_t site = reader_.next();
    unpacked_.kind = static_cast<schema::EventKind>(site & 3);
    unpacked_.site = SiteId(site >> 2);
    unpacked_.start = unpacked_.end + reader_.next_signed();
    unpacked_.end = unpacked_.start + static_cast<Nanoseconds>(reader_.next());
    unpacked_.busy = unpacked_.end - unpacked_.start - static_cast<Nanoseconds>(reader_.next());
    const uint64_t count = reader_.next();
    const bool is_call = unpacked_.kind == schema::EventKind::call;
    unpacked_.calls = is_call ? 1 : count;
    if (is_call && count > unpacked_parts_.size()) unpacked_parts_.resize(count);
    const std::span its_parts(unpacked_parts_.data(), is_call ? count : 0);
    event = &unpacked_;
    parts = its_parts;
    for (format::Part& part : its_parts) {
        const uint64_t kinds = reader_.next();
        part.kind = static_cast<schema::PartKind>(kinds & 15);
        part.needs = static_cast<schema::Needs>(kinds >> 4);
        part.peer = Rank(reader_.next_signed());
        part.tag = static_cast<int32_t>(reader_.next_signed());
        part.number = static_cast<uint32_t>(reader_.next());
        part.communicator = communicator_ ^= reader_.next();
        part.bytes = reader_.next();
        part.posted = unpacked_.start - reader_.next_signed();
    }
    return true;
}

}  // namespace parscope::analysis
