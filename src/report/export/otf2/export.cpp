// A run as an OTF2 archive.
#include <unordered_set>

#include "report/export/otf2/definitions.hpp"
#include "report/export/otf2/operations.hpp"

namespace parscope::exporting {
namespace otf2 {
namespace {

using format::Part;
using schema::PartKind;

struct Operation {
    OTF2_CollectiveOp kind = 0;
    OTF2_CommRef communicator = 0;
    uint32_t root = OTF2_COLLECTIVE_ROOT_NONE;
    Bytes bytes;
};

struct Export {
    Export(const analysis::Query& query, const std::filesystem::path& path)
        : scope(query), failures("cannot write " + path.filename().string()) {}

    TraceScope scope;
    Partners partners{scope};
    DefinitionWriter definitions{scope, partners};
    Failures failures;
    std::unique_ptr<OTF2_AttributeList, decltype(&OTF2_AttributeList_Delete)> attributes{OTF2_AttributeList_New(),
                                                                                         OTF2_AttributeList_Delete};
    std::unique_ptr<OTF2_Archive, decltype(&OTF2_Archive_Close)> archive{nullptr, OTF2_Archive_Close};
    Nanoseconds length = 0;
};

// What a process's threads share.
struct Transfers {
    Operations operations;
    std::unordered_set<uint64_t> sends;
    std::unordered_map<uint64_t, Operation> collectives;
    uint64_t accesses = 0;
};

class ThreadExport : public SliceVisitor {
public:
    ThreadExport(Export& all, Transfers& transfers, const Strand& strand)
        : all_(all), definitions_(all.definitions), transfers_(transfers), process_(strand.process), strand_(strand) {}

    void write() {
        const model::Range life = process_.life();
        lane_at(0);
        if (strand_.is_main()) begin_program(all_.scope.time(process_, life.from));
        all_.scope.visit(strand_, *this);
        if (strand_.is_main()) end_program(all_.scope.time(process_, life.to));
        for (const Lane& lane : lanes_) {
            uint64_t count = 0;
            check(OTF2_EvtWriter_GetNumberOfEvents(lane.writer, &count));
            definitions_.set_events(lane.location, count);
            check(OTF2_Archive_CloseEvtWriter(all_.archive.get(), lane.writer));
            all_.length = std::max(all_.length, lane.latest);
        }
    }

    void begin(size_t lane, const Slice& slice) override {
        OTF2_EvtWriter* const writer = lane_at(lane).writer;
        const OTF2_TimeStamp time = at(lane, slice.start);
        if (is_mark(slice)) return check(OTF2_EvtWriter_ParameterString(writer, nullptr, time, 0, text_of(slice)));
        if (slice.is_summed()) add(AttributeKind::summed, 1);
        if (slice.kind == Slice::span && slice.series->is<schema::File>()) {
            check(OTF2_AttributeList_AddStringRef(attributes(), AttributeKind::path, text_of(slice)));
            if (slice.value != 0) add(AttributeKind::bytes, slice.value);
        }
        if (slice.kind == Slice::call || slice.kind == Slice::polls)
            if (const OTF2_CallingContextRef caller = definitions_.caller(slice.site);
                caller != OTF2_UNDEFINED_CALLING_CONTEXT)
                check(OTF2_AttributeList_AddCallingContextRef(attributes(), AttributeKind::caller, caller));
        check(OTF2_EvtWriter_Enter(writer, attributes(), time, definitions_.region(slice)));
        for (const Part& part : slice.parts)
            if (is_written(slice, part)) begin_part(slice, part, time);
    }

    void end(size_t lane, const Slice& slice) override {
        if (is_mark(slice)) return;
        const OTF2_TimeStamp time = at(lane, slice.end);
        const Part* probed = nullptr;
        std::optional<Bytes> unmatched;
        bool lacks_partners = false;
        for (size_t i = 0; i < slice.parts.size(); i++) {
            const Part& part = slice.parts[i];
            if (part.kind == PartKind::send_cancelled) continue;
            if (!is_written(slice, part)) {
                lacks_partners |= part.kind != PartKind::send_posted && part.kind != PartKind::collective_posted;
                if (part.bytes != 0) add_unmatched(slice, part, unmatched);
            } else if (part.kind == PartKind::probe) {
                probed = &part;
            } else {
                lacks_partners |= !end_part(slice, i, time);
            }
        }
        if (slice.is_summed()) add(AttributeKind::calls, slice.value);
        if (slice.is_summed()) add(AttributeKind::ns_in_mpi, slice.busy);
        if (lacks_partners) add(AttributeKind::lacks_partners, 1);
        if (unmatched) add(AttributeKind::sent_bytes, unmatched->sent);
        if (unmatched) add(AttributeKind::received_bytes, unmatched->received);
        if (probed != nullptr) {
            add(AttributeKind::probed_rank, peer_of(*probed));
            add(AttributeKind::probed_tag, probed->tag);
            check(OTF2_AttributeList_AddCommRef(attributes(), AttributeKind::probed_communicator,
                                                communicator_of(*probed)));
        }
        check(OTF2_EvtWriter_Leave(lanes_[lane].writer, attributes(), time, definitions_.region(slice)));
    }

    void post_receive(Nanoseconds time, uint64_t request) override {
        check(OTF2_EvtWriter_MpiIrecvRequest(main(), nullptr, at(0, time), request));
    }

private:
    struct Lane {
        OTF2_LocationRef location = 0;
        OTF2_EvtWriter* writer = nullptr;
        Nanoseconds latest = 0;
    };

    void check(OTF2_ErrorCode code) const { all_.failures.check(code); }
    OTF2_AttributeList* attributes() const { return all_.attributes.get(); }
    void add(AttributeKind::Name name, uint64_t value) {
        check(OTF2_AttributeList_AddUint64(attributes(), name, value));
    }

    OTF2_EvtWriter* main() const { return lanes_.front().writer; }
    OTF2_TimeStamp at(size_t lane, Nanoseconds time) {
        return lanes_[lane].latest = std::max(lanes_[lane].latest, time);
    }
    uint32_t peer_of(const Part& part) const { return definitions_.rank(process_, part.peer); }
    OTF2_CommRef communicator_of(const Part& part) const {
        return definitions_.communicator(process_, part.communicator);
    }
    schema::Role role_of(const Slice& slice) const { return all_.scope.run.code.sites[slice.site].role; }

    static bool is_mark(const Slice& slice) { return slice.kind == Slice::span && slice.series->is<schema::Mark>(); }

    Lane& lane_at(size_t lane) {
        while (lanes_.size() <= lane) {
            const OTF2_LocationRef location = definitions_.location(strand_, lanes_.size());
            lanes_.push_back({location, all_.failures.check(OTF2_Archive_GetEvtWriter(all_.archive.get(), location))});
        }
        return lanes_[lane];
    }

    // A mark's text, or a file's path.
    OTF2_StringRef text_of(const Slice& slice) {
        const auto [known, is_new] = texts_.try_emplace(slice.series);
        if (is_new)
            known->second =
                definitions_.string(is_mark(slice) ? all_.scope.name_of(*slice.series, 0).name : slice.series->title());
        return known->second;
    }

    void begin_program(Nanoseconds time) {
        if (process_.facts.pid != 0) add(AttributeKind::process_id, process_.facts.pid);
        check(OTF2_EvtWriter_ProgramBegin(main(), attributes(), at(0, time), definitions_.string(process_.facts.name),
                                          0, nullptr));
    }

    // The log leaves out the calls that only read the clock.
    void end_program(Nanoseconds time) {
        uint64_t readings = 0;
        for (const model::Counter& counter : process_.counters) {
            const std::string& function = all_.scope.run.code.sites[counter.cell.site].function;
            if (is_time_in_calls(counter.cell.what) && (function == "MPI_Wtime" || function == "MPI_Wtick"))
                readings += counter.count;
        }
        // An imported run's log has them.
        if (readings != 0 && all_.scope.run.coverage.has_overhead) add(AttributeKind::clock_readings, readings);
        check(OTF2_EvtWriter_ProgramEnd(main(), attributes(), at(0, time),
                                        process_.facts.exit_code ? *process_.facts.exit_code : OTF2_UNDEFINED_INT64));
    }

    // MPI-IO's collective calls have no record in OTF2.
    bool is_written(const Slice& slice, const Part& part) const {
        if (!process_.is_rank || role_of(slice) == schema::Role::file) return false;
        if (part.kind != PartKind::access) return all_.partners.is_whole(process_, part);
        return part.peer >= 0 && part.peer < all_.scope.run.worlds[process_.world.value_or(0)].size;
    }

    void add_unmatched(const Slice& slice, const Part& part, std::optional<Bytes>& bytes) {
        if (part.kind == PartKind::send_done || part.kind == PartKind::probe) return;
        const Bytes more = part.kind == PartKind::receive       ? Bytes{0, part.bytes}
                           : part.kind <= PartKind::send_posted ? Bytes{part.bytes, 0}
                                                                : transfers_.operations.split(slice.site, part);
        const Bytes earlier = bytes.value_or(Bytes());
        bytes = {earlier.sent + more.sent, earlier.received + more.received};
    }

    // On an intercommunicator, the others in the root's group name none and need nobody.
    uint32_t root_of(const Part& part) const {
        if (part.peer >= 0) return peer_of(part);
        const bool stands_by = part.peer == schema::no_peer && part.needs == schema::Needs::nobody && part.number != 0;
        return stands_by ? OTF2_COLLECTIVE_ROOT_THIS_GROUP : OTF2_COLLECTIVE_ROOT_NONE;
    }

    Operation operation_of(const Slice& slice, const Part& part) {
        Operations& operations = transfers_.operations;
        return {operations.kind_at(slice.site), communicator_of(part),
                operations.has_root(slice.site) ? root_of(part) : OTF2_COLLECTIVE_ROOT_NONE,
                operations.split(slice.site, part)};
    }

    void access(const Slice& slice, const Part& part, OTF2_TimeStamp time) {
        const OTF2_RmaWinRef window = definitions_.window(communicator_of(part));
        const Bytes bytes = transfers_.operations.split(slice.site, part);
        const uint64_t id = transfers_.accesses++;
        check(bytes.received == 0 ? OTF2_EvtWriter_RmaPut(main(), nullptr, time, window, peer_of(part), bytes.sent, id)
              : bytes.sent == 0
                  ? OTF2_EvtWriter_RmaGet(main(), nullptr, time, window, peer_of(part), bytes.received, id)
                  : OTF2_EvtWriter_RmaAtomic(main(), nullptr, time, window, peer_of(part),
                                             OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE, bytes.sent, bytes.received,
                                             id));
        // The log does not say when it completed.
        check(OTF2_EvtWriter_RmaOpCompleteBlocking(main(), nullptr, time, window, id));
    }

    void begin_part(const Slice& slice, const Part& part, OTF2_TimeStamp time) {
        constexpr size_t max_sends = 1U << 20;  // some are freed, and never complete
        switch (part.kind) {
            case PartKind::send:
                return check(OTF2_EvtWriter_MpiSend(main(), nullptr, time, peer_of(part), communicator_of(part),
                                                    part.tag, part.bytes));
            case PartKind::send_posted:
                if (transfers_.sends.size() == max_sends) transfers_.sends.clear();
                transfers_.sends.insert(Partners::identity(process_, part));
                return check(OTF2_EvtWriter_MpiIsend(main(), nullptr, time, peer_of(part), communicator_of(part),
                                                     part.tag, part.bytes, Partners::identity(process_, part)));
            case PartKind::collective:
                return check(role_of(slice) == schema::Role::one_sided
                                 ? OTF2_EvtWriter_RmaCollectiveBegin(main(), nullptr, time)
                                 : OTF2_EvtWriter_MpiCollectiveBegin(main(), nullptr, time));
            case PartKind::collective_posted:
                transfers_.collectives[Partners::identity(process_, part)] = operation_of(slice, part);
                return check(OTF2_EvtWriter_NonBlockingCollectiveRequest(main(), nullptr, time,
                                                                         Partners::identity(process_, part)));
            case PartKind::access: return access(slice, part, time);
            default: return;
        }
    }

    // False if it completes what the trace has not begun.
    bool end_part(const Slice& slice, size_t place, OTF2_TimeStamp time) {
        const Part& part = slice.parts[place];
        if (part.kind == PartKind::receive) {
            check(slice.was_posted(part)
                      ? OTF2_EvtWriter_MpiIrecv(main(), nullptr, time, peer_of(part), communicator_of(part), part.tag,
                                                part.bytes, slice.first_request + place)
                      : OTF2_EvtWriter_MpiRecv(main(), nullptr, time, peer_of(part), communicator_of(part), part.tag,
                                               part.bytes));
        } else if (part.kind == PartKind::send_done) {
            if (transfers_.sends.erase(Partners::identity(process_, part)) == 0) return false;
            check(OTF2_EvtWriter_MpiIsendComplete(main(), nullptr, time, Partners::identity(process_, part)));
        } else if (part.kind == PartKind::collective) {
            const auto [kind, communicator, root, bytes] = operation_of(slice, part);
            check(role_of(slice) == schema::Role::one_sided
                      ? OTF2_EvtWriter_RmaCollectiveEnd(main(), nullptr, time, kind, OTF2_RMA_SYNC_LEVEL_PROCESS,
                                                        definitions_.window(communicator), root, 0, 0)
                      : OTF2_EvtWriter_MpiCollectiveEnd(main(), nullptr, time, kind, communicator, root, bytes.sent,
                                                        bytes.received));
        } else if (part.kind == PartKind::collective_done) {
            const auto posted = transfers_.collectives.extract(Partners::identity(process_, part));
            if (!posted) return false;
            const auto [kind, communicator, root, bytes] = posted.mapped();
            check(OTF2_EvtWriter_NonBlockingCollectiveComplete(main(), nullptr, time, kind, communicator, root,
                                                               bytes.sent, bytes.received, posted.key()));
        }
        return true;
    }

    Export& all_;
    DefinitionWriter& definitions_;
    Transfers& transfers_;
    const model::Process& process_;
    const Strand& strand_;
    std::vector<Lane> lanes_;
    std::unordered_map<const model::Series*, OTF2_StringRef> texts_;
};

// A writer gets one chunk, and must write that out before it gets the next. By itself it would take 128 MB.
void* allocate_chunk(void* /*archive*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** held,
                     uint64_t size) {
    return *held != nullptr ? nullptr : *held = malloc(size);
}

void free_chunk(void* /*archive*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** held, bool /*final*/) {
    free(std::exchange(*held, nullptr));
}

void open_archive(Export& all, const std::filesystem::path& path) {
    constexpr uint64_t bytes_a_member = 10;
    static constexpr OTF2_MemoryCallbacks memory{allocate_chunk, free_chunk};
    static constexpr OTF2_FlushCallbacks flushing{
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType { return OTF2_FLUSH; }, nullptr};
    const Failures& failures = all.failures;
    const uint64_t definitions_chunk = std::min<uint64_t>(
        OTF2_CHUNK_SIZE_MIN + bytes_a_member * all.definitions.location_count(), OTF2_CHUNK_SIZE_MAX);
    all.archive.reset(
        failures.check(OTF2_Archive_Open(path.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
                                         definitions_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)));
    OTF2_Archive* const archive = all.archive.get();
    failures.check(OTF2_Archive_SetFlushCallbacks(archive, &flushing, nullptr));
    failures.check(OTF2_Archive_SetMemoryCallbacks(archive, &memory, nullptr));
    failures.check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    failures.check(OTF2_Archive_SetCreator(archive, "parscope " PARSCOPE_VERSION));
    failures.check(OTF2_Archive_SetBoolProperty(archive, importing::otf2::complete_property, true, false));
    if (all.scope.lost(schema::Loss::brief_spans) + all.scope.lost(schema::Loss::events_dropped) != 0)
        failures.check(OTF2_Archive_SetBoolProperty(archive, importing::otf2::thinned_property, true, false));
    failures.check(OTF2_Archive_OpenEvtFiles(archive));
}

// Readers expect both files of every location.
void close_archive(Export& all) {
    const Failures& failures = all.failures;
    OTF2_Archive* const archive = all.archive.get();
    failures.check(OTF2_Archive_OpenDefFiles(archive));
    for (OTF2_LocationRef location = 0; location < all.definitions.location_count(); location++) {
        if (all.definitions.events(location) == 0)
            failures.check(
                OTF2_Archive_CloseEvtWriter(archive, failures.check(OTF2_Archive_GetEvtWriter(archive, location))));
        failures.check(
            OTF2_Archive_CloseDefWriter(archive, failures.check(OTF2_Archive_GetDefWriter(archive, location))));
    }
    failures.check(OTF2_Archive_CloseEvtFiles(archive));
    failures.check(OTF2_Archive_CloseDefFiles(archive));
    all.definitions.write(failures.check(OTF2_Archive_GetGlobalDefWriter(archive)), all.length, failures);
    failures.check(OTF2_Archive_Close(all.archive.release()));
    failures.check_reported();
}

}  // namespace
}  // namespace otf2

std::vector<std::string> write_otf2(const analysis::Query& query, const std::filesystem::path& path) {
    otf2::Export all(query, path);
    open_archive(all, path);
    for (const model::Process* process : all.scope.processes) {
        otf2::Transfers transfers{{query.run().code, *process}};
        for (const Strand& strand : strands_of(*process)) otf2::ThreadExport(all, transfers, strand).write();
    }
    close_archive(all);
    std::vector<std::string> notes = all.scope.notes();
    if (query.run().has_mpi && query.run().worlds.size() > 1)
        notes.emplace_back(
            "OTF2 has one MPI_COMM_WORLD, so the ranks of this run's MPI jobs are numbered consecutively.");
    return notes;
}

}  // namespace parscope::exporting
