// Perfetto's own format: the message Trace of its perfetto_trace.proto, as one sequence of track events.
#include <protozero/pbf_writer.hpp>

#include "report/export/viewer.hpp"

namespace parscope::exporting {
namespace {

using protozero::pbf_writer;

// The numbers of the fields, by message.
// clang-format off
namespace in_trace { enum { packet = 1 }; }
namespace in_packet { enum { timestamp = 8, sequence = 10, event = 11, interned = 12, flags = 13, track = 60 }; }
namespace in_track { enum { uuid = 1, process = 3, thread = 4 }; }
namespace in_process { enum { pid = 1, name = 6 }; }
namespace in_thread { enum { pid = 1, tid = 2, name = 5 }; }
namespace in_event { enum { category = 3, annotation = 4, type = 9, name = 10, track = 11, flow = 47, flow_end = 48 }; }
namespace in_annotation { enum { name = 1, number = 3, text = 17 }; }
namespace in_interned { enum { category = 1, event_name = 2, annotation_name = 3, text = 29 }; }
namespace in_interned_entry { enum { id = 1, text = 2 }; }
// clang-format on

enum class TrackEventType : uint8_t { begin = 1, end, instant };
enum SequenceFlag : uint8_t { state_cleared = 1, needs_state };

class PerfettoWriter : public ViewerWriter {
public:
    explicit PerfettoWriter(const std::filesystem::path& path) : ViewerWriter(path) {
        add_packet(state_cleared, [](pbf_writer&) {});
        for (const char* name : argument_names) intern(in_interned::annotation_name, name);
    }

    void add_process(uint32_t process, const std::string& name) override {
        add_packet(needs_state, [&](pbf_writer& packet) {
            pbf_writer track(packet, in_packet::track);
            track.add_uint64(in_track::uuid, process);
            pbf_writer described(track, in_track::process);
            described.add_uint32(in_process::pid, process);
            described.add_string(in_process::name, name);
        });
    }

    void add_thread(ViewerTrack numbers, const std::string& name) override {
        add_packet(needs_state, [&](pbf_writer& packet) {
            pbf_writer track(packet, in_packet::track);
            track.add_uint64(in_track::uuid, numbers.thread);
            pbf_writer described(track, in_track::thread);
            described.add_uint32(in_thread::pid, numbers.process);
            described.add_uint32(in_thread::tid, numbers.thread);
            described.add_string(in_thread::name, name);
        });
    }

    void begin(ViewerTrack track, Nanoseconds time, const SliceStyle& style, std::span<const uint64_t> sent) override {
        event_ = fields_of(style);
        for (const uint64_t flow : sent) pbf_writer(event_).add_fixed64(in_event::flow, flow);
        add_event(TrackEventType::begin, track, time);
    }

    // A receive may have begun before its send, so its flow ends with it.
    void end(ViewerTrack track, Nanoseconds time, std::span<const SliceArgument> arguments,
             std::span<const uint64_t> received) override {
        event_.clear();
        for (const SliceArgument& argument : arguments)
            add_annotation(event_, argument.name + 1, in_annotation::number, argument.number);
        for (const uint64_t flow : received) pbf_writer(event_).add_fixed64(in_event::flow_end, flow);
        add_event(TrackEventType::end, track, time);
    }

    void mark(ViewerTrack track, Nanoseconds time, const SliceStyle& style) override {
        event_ = fields_of(style);
        add_event(TrackEventType::instant, track, time);
    }

private:
    template <class Fill>
    void add_packet(SequenceFlag flag, const Fill& fill) {
        packet_.clear();
        pbf_writer packet(packet_);
        packet.add_uint32(in_packet::sequence, 1);
        packet.add_uint32(in_packet::flags, flag);
        fill(packet);
        pbf_writer(unwritten_).add_message(in_trace::packet, packet_);
    }

    void add_event(TrackEventType type, ViewerTrack track, Nanoseconds time) {
        pbf_writer event(event_);
        event.add_uint32(in_event::type, static_cast<uint32_t>(type));
        event.add_uint64(in_event::track, track.thread);
        add_packet(needs_state, [&](pbf_writer& packet) {
            packet.add_uint64(in_packet::timestamp, time);
            packet.add_message(in_packet::event, event_);
        });
    }

    void add_annotation(std::string& event, uint64_t name, uint32_t field, uint64_t value) {
        annotation_.clear();
        pbf_writer annotation(annotation_);
        annotation.add_uint64(in_annotation::name, name);
        annotation.add_uint64(field, value);
        pbf_writer(event).add_message(in_event::annotation, annotation_);
    }

    uint64_t intern(uint32_t kind, const std::string& text) {
        auto& numbers = interned_[kind];
        const auto [known, is_new] = numbers.try_emplace(text, numbers.size() + 1);
        const uint64_t number = known->second;
        if (is_new)
            add_packet(needs_state, [&](pbf_writer& packet) {
                pbf_writer interned(packet, in_packet::interned);
                pbf_writer entry(interned, kind);
                entry.add_uint64(in_interned_entry::id, number);
                entry.add_string(in_interned_entry::text, text);
            });
        return number;
    }

    const std::string& fields_of(const SliceStyle& style) {
        if (style.number < styles_.size()) return styles_[style.number];
        std::string& fields = styles_.emplace_back();
        pbf_writer(fields).add_uint64(in_event::name, intern(in_interned::event_name, style.name));
        pbf_writer(fields).add_uint64(in_event::category, intern(in_interned::category, style.category));
        for (const auto& [name, text] : style.texts)
            add_annotation(fields, intern(in_interned::annotation_name, name), in_annotation::text,
                           intern(in_interned::text, text));
        return fields;
    }

    std::map<uint32_t, std::unordered_map<std::string, uint64_t>> interned_;
    std::vector<std::string> styles_;
    std::string packet_;
    std::string event_;
    std::string annotation_;
};

}  // namespace

std::vector<std::string> write_perfetto(const analysis::Query& query, const std::filesystem::path& path) {
    return PerfettoWriter(path).write(query);
}

}  // namespace parscope::exporting
