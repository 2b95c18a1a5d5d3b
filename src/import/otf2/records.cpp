#include "import/otf2/records.hpp"

#include <fmt/core.h>

#include <span>

namespace parscope::importing::otf2 {

// What a callback is given beside the event's own fields.
struct RecordCallbacks {
    RecordStream& stream;
    const Archive& archive;
    Nanoseconds time;

    template <class Note, class... Fields>
    static OTF2_CallbackCode on_event(OTF2_LocationRef /*location*/, OTF2_TimeStamp tick, uint64_t /*position*/,
                                      void* data, OTF2_AttributeList* attributes, Fields... fields) {
        auto& stream = *static_cast<RecordStream*>(data);
        RecordCallbacks event{stream, stream.archive_, stream.archive_.defined.time(tick)};
        stream.events_used++;
        event.add_attributes(attributes);
        Note()(event, fields...);
        return OTF2_CALLBACK_SUCCESS;
    }

    void add(Record record) const {
        record.time = time;
        stream.records_.push_back(record);
    }

    void add_attributes(OTF2_AttributeList* attributes) const {
        OTF2_AttributeRef id = 0;
        OTF2_Type type = 0;
        OTF2_AttributeValue value{};
        for (uint32_t left = OTF2_AttributeList_GetNumberOfElements(attributes); left > 0; left--) {
            if (OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value) != OTF2_SUCCESS) return;
            const AttributeKind::Name* name = find_in(archive.known_attributes, id);
            if (name != nullptr && type == attribute_kinds.at(*name).type)
                add({Record::attribute, *name, 0, 0, type == OTF2_TYPE_UINT64 ? value.uint64 : value.uint32});
        }
    }

    // EZTrace records the end of a persistent send as that of a receive.
    void add_request(Record record) const {
        if (archive.is_eztrace) {
            if (record.kind == Record::post_send) stream.sends_.insert(record.request);
            if (record.kind == Record::post_receive) stream.sends_.erase(record.request);
            if (record.kind == Record::complete_receive && stream.sends_.erase(record.request) != 0)
                record.kind = Record::complete_send;
        }
        add(record);
        if (record.kind == Record::complete_collective)
            stream.completions_.emplace(record.request, &stream.records_.back());
    }

    void add_on_window(Record record) const {
        const OTF2_CommRef* communicator = find_in(archive.defined.windows, record.subject);
        record.subject = communicator != nullptr ? *communicator : OTF2_UNDEFINED_COMM;
        add(record);
    }

    void add_counters(OTF2_MetricRef metric, std::span<const OTF2_MetricValue> values) const {
        const std::vector<OTF2_MetricMemberRef>* members = find_in(archive.defined.metrics, metric);
        for (size_t i = 0; i < values.size(); i++) {
            const Definitions::Counter* counter =
                members != nullptr && i < members->size() ? find_in(archive.defined.counters, (*members)[i]) : nullptr;
            if (counter != nullptr && counter->is_plain &&
                (counter->mode == OTF2_METRIC_ACCUMULATED_START || counter->mode == OTF2_METRIC_ACCUMULATED_LAST)) {
                add({Record::counter, (*members)[i], 0, counter->mode, values[i].unsigned_int});
            } else {
                stream.other_values++;
            }
        }
    }

    void add_parameter(OTF2_ParameterRef parameter, OTF2_StringRef value) const {
        const OTF2_StringRef* name = find_in(archive.defined.parameters, parameter);
        if (name != nullptr && archive.defined.text(*name) == mark_parameter) return add({Record::mark, value});
        stream.events_used--;
    }
};

namespace {

using Event = const RecordCallbacks&;

#define PARSCOPE_ON_EVENT(kind, ...)                                                                          \
    {                                                                                                         \
        const auto note = __VA_ARGS__;                                                                        \
        OTF2_EvtReaderCallbacks_Set##kind##Callback(callbacks,                                                \
                                                    RecordCallbacks::on_event<std::decay_t<decltype(note)>>); \
    }

void listen_to_mpi(OTF2_EvtReaderCallbacks* callbacks) {
    PARSCOPE_ON_EVENT(MpiSend, [](Event event, auto peer, auto communicator, auto tag, auto bytes) {
        event.add({Record::send, communicator, peer, tag, bytes});
    })
    PARSCOPE_ON_EVENT(MpiRecv, [](Event event, auto peer, auto communicator, auto tag, auto bytes) {
        event.add({Record::receive, communicator, peer, tag, bytes});
    })
    PARSCOPE_ON_EVENT(MpiIsend, [](Event event, auto peer, auto communicator, auto tag, auto bytes, auto request) {
        event.add_request({Record::post_send, communicator, peer, tag, bytes, 0, request});
    })
    PARSCOPE_ON_EVENT(MpiIrecv, [](Event event, auto peer, auto communicator, auto tag, auto bytes, auto request) {
        event.add_request({Record::complete_receive, communicator, peer, tag, bytes, 0, request});
    })
    PARSCOPE_ON_EVENT(MpiIsendComplete,
                      [](Event event, auto id) { event.add({.kind = Record::complete_send, .request = id}); })
    PARSCOPE_ON_EVENT(MpiIrecvRequest,
                      [](Event event, auto id) { event.add_request({.kind = Record::post_receive, .request = id}); })
    PARSCOPE_ON_EVENT(MpiRequestCancelled,
                      [](Event event, auto id) { event.add({.kind = Record::cancel, .request = id}); })
    PARSCOPE_ON_EVENT(MpiCollectiveEnd, [](Event event, auto kind, auto communicator, auto root, auto sent, auto got) {
        event.add({Record::collective, communicator, root, kind, sent, got});
    })
    PARSCOPE_ON_EVENT(NonBlockingCollectiveRequest,
                      [](Event event, auto id) { event.add({.kind = Record::post_collective, .request = id}); })
    PARSCOPE_ON_EVENT(NonBlockingCollectiveComplete, [](Event event, auto kind, auto communicator, auto root, auto sent,
                                                        auto got, auto request) {
        event.add_request({Record::complete_collective, communicator, root, kind, sent, got, request});
    })
    PARSCOPE_ON_EVENT(RmaCollectiveEnd, [](Event event, auto kind, auto, auto window, auto root, auto, auto) {
        event.add_on_window({Record::collective, window, root, kind});
    })
    PARSCOPE_ON_EVENT(RmaPut, [](Event event, auto window, auto target, auto bytes, auto) {
        event.add_on_window({Record::access, window, target, 0, bytes});
    })
    PARSCOPE_ON_EVENT(RmaGet, [](Event event, auto window, auto target, auto bytes, auto) {
        event.add_on_window({Record::access, window, target, 0, 0, bytes});
    })
    PARSCOPE_ON_EVENT(RmaAtomic, [](Event event, auto window, auto target, auto, auto sent, auto got, auto) {
        event.add_on_window({Record::access, window, target, 0, sent, got});
    })
}

// Without callbacks of their own, the library turns the entering and leaving of calling contexts into that of regions.
void listen_to_program(OTF2_EvtReaderCallbacks* callbacks) {
    PARSCOPE_ON_EVENT(Enter, [](Event event, auto region) { event.add({Record::enter, region}); })
    PARSCOPE_ON_EVENT(Leave, [](Event event, auto region) { event.add({Record::leave, region}); })
    PARSCOPE_ON_EVENT(Metric, [](Event event, auto metric, auto count, auto, auto values) {
        event.add_counters(metric, {values, count});
    })
    PARSCOPE_ON_EVENT(CallingContextSample, [](Event event, auto context, auto, auto sampler) {
        event.add({Record::sample, context, 0, sampler});
    })
    PARSCOPE_ON_EVENT(ParameterString,
                      [](Event event, auto parameter, auto value) { event.add_parameter(parameter, value); })
    PARSCOPE_ON_EVENT(IoOperationComplete, [](Event event, auto, auto bytes, auto) {
        event.add({Record::file_transfer, 0, 0, 0, bytes});
    })
    PARSCOPE_ON_EVENT(ProgramBegin, [](Event event, auto name, auto count, auto arguments) {
        event.add({Record::program, name});
        for (uint32_t i = 0; i < count; i++) event.add({Record::argument, arguments[i]});
    })
    PARSCOPE_ON_EVENT(ProgramEnd, [](Event event, auto status) {
        event.add({Record::exit, 0, 0, 0, static_cast<uint64_t>(status)});
    })
    PARSCOPE_ON_EVENT(MeasurementOnOff,
                      [](Event event, auto mode) { event.stream.pauses += mode == OTF2_MEASUREMENT_OFF ? 1 : 0; })
    const auto keep_time = [](Event event, auto...) { event.add({}); };
    PARSCOPE_ON_EVENT(ThreadBegin, keep_time)
    PARSCOPE_ON_EVENT(ThreadEnd, keep_time)
    // These add nothing to the others.
    const auto pass = [](Event, auto...) {};
    PARSCOPE_ON_EVENT(MpiCollectiveBegin, pass)
    PARSCOPE_ON_EVENT(MpiRequestTest, pass)
    PARSCOPE_ON_EVENT(RmaCollectiveBegin, pass)
    PARSCOPE_ON_EVENT(RmaOpCompleteBlocking, pass)
    PARSCOPE_ON_EVENT(RmaOpCompleteNonBlocking, pass)
    PARSCOPE_ON_EVENT(CommCreate, pass)
    PARSCOPE_ON_EVENT(CommDestroy, pass)
    PARSCOPE_ON_EVENT(IoOperationBegin, pass)
}

#undef PARSCOPE_ON_EVENT

}  // namespace

RecordStream::RecordStream(Archive& archive, OTF2_LocationRef location)
    : archive_(archive), location_(location), reader_(archive.open_events(location)) {
    OTF2_EvtReaderCallbacks* const callbacks = OTF2_EvtReaderCallbacks_New();
    listen_to_mpi(callbacks);
    listen_to_program(callbacks);
    const OTF2_ErrorCode registered = OTF2_EvtReader_SetCallbacks(reader_, callbacks, this);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    archive.failures.check(registered);
}

bool RecordStream::read_more() {
    constexpr uint64_t batch = 256;
    const size_t had = records_.size();
    while (!is_at_end_ && records_.size() == had) {
        uint64_t read = 0;
        archive_.failures.check(OTF2_EvtReader_ReadEvents(reader_, batch, &read));
        events_read += read;
        is_at_end_ = read < batch;
        const uint64_t expected = archive_.events_of(location_).value_or(events_read);
        if (events_read > expected || (is_at_end_ && events_read < expected))
            archive_.refuse(fmt::format("is damaged: the events of location {} are not as many as it says", location_));
    }
    return records_.size() > had;
}

const Record* RecordStream::completion_of(uint64_t request) {
    constexpr size_t farthest = 1U << 20;
    while (!completions_.contains(request))
        if (records_.size() > farthest || !read_more()) return nullptr;
    return completions_.lower_bound(request)->second;
}

}  // namespace parscope::importing::otf2
