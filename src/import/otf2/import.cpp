// A run from an OTF2 archive.
#include <fmt/core.h>

#include <queue>

#include "error/error.hpp"
#include "import/otf2/anchor.hpp"
#include "import/otf2/meanings.hpp"
#include "import/otf2/survey.hpp"

namespace parscope::importing {
namespace otf2 {
namespace {

struct Import {
    Archive& archive;
    RunBuilder& run;
    ProgressBar& progress;
    Meanings meanings{archive, run};
    Survey survey;
    bool is_own = archive.creator.starts_with("parscope");
    std::vector<std::string> command;
    uint64_t foreign_sizes = 0;
};

struct ProcessImport {
    ProcessBuilder builder;
    Rank rank = 0;
    Communicators communicators;
    Nanoseconds offset = 0;
    bool names_command = false;
};

class ThreadImport {
public:
    ThreadImport(Import& all, ProcessImport& process, uint32_t number, OTF2_LocationRef location)
        : stream(all.archive, location),
          all_(all),
          process_(process),
          thread_(process.builder.thread(number,
                                         all.archive.defined.text(all.archive.defined.locations.at(location).name))) {}

    void take_until(Nanoseconds limit) {
        for (const Record* record = nullptr; (record = stream.front()) != nullptr && record->time <= limit;
             stream.pop()) {
            all_.progress.advance(stream.events_read - std::exchange(counted_, stream.events_read));
            take(*record, record->time + process_.offset);
        }
    }

    void end() {
        thread_.end();
        RunBuilder& run = all_.run;
        run.omit(
            "records of other kinds", stream.events_read - stream.events_used,
            "They are of locks, tasks, teams of threads, parameters and the like. The regions around them are kept.");
        run.omit("values of some metrics", stream.other_values, "Only counts that add up become counters.");
        run.omit("periods in which measuring was off", stream.pauses, "Their time counts as computation.");
    }

    RecordStream stream;

private:
    bool has(AttributeKind::Name name) const { return (given_ >> name & 1) != 0; }
    uint64_t attribute(AttributeKind::Name name) const { return has(name) ? attributes_.at(name) : 0; }

    // The builder's request 0 is none.
    static uint64_t request_of(const Record& record) { return record.request + 1; }

    void take(const Record& record, Nanoseconds time) {
        if (record.kind == Record::attribute) {
            given_ |= 1U << record.subject;
            attributes_.at(record.subject) = record.value;
            return;
        }
        if (record.kind >= Record::send && record.kind <= Record::access) {
            take_transfer(record, time);
        } else {
            take_other(record, time);
        }
        given_ = 0;
    }

    void take_other(const Record& record, Nanoseconds time) {
        const Definitions& defined = all_.archive.defined;
        switch (record.kind) {
            case Record::enter: return enter(all_.meanings.of_region(record.subject), time);
            case Record::leave: return leave(all_.meanings.of_region(record.subject), time);
            case Record::counter: return count(record, time);
            case Record::sample: return sample(record, time);
            case Record::mark: return thread_.mark(time, defined.text(record.subject));
            case Record::file_transfer: return transfer_file(record.value);
            case Record::program:
                process_.builder.set_program(std::filesystem::path(defined.text(record.subject)).filename().string(),
                                             static_cast<int32_t>(attribute(AttributeKind::process_id)));
                process_.names_command = all_.command.empty();
                [[fallthrough]];
            case Record::argument:
                if (process_.names_command) all_.command.push_back(defined.text(record.subject));
                break;
            case Record::exit:
                all_.run.omit("calls of MPI_Wtime", attribute(AttributeKind::clock_readings),
                              "The log that was exported does not have them. Their time counts as computation.");
                if (static_cast<int64_t>(record.value) != OTF2_UNDEFINED_INT64)
                    process_.builder.set_exit_code(static_cast<int32_t>(record.value));
                break;
            default: break;
        }
        thread_.start(time);
    }

    void enter(const RegionMeaning& region, Nanoseconds time) {
        if (region.kind == RegionMeaning::nothing) return thread_.start(time);
        if (region.kind == RegionMeaning::region) return thread_.enter(time, region.id);
        const LocationId caller =
            has(AttributeKind::caller) ? all_.meanings.place(attribute(AttributeKind::caller)) : LocationId();
        if (has(AttributeKind::summed)) {
            summed_ = {time, caller};
            return thread_.start(time);
        }
        if (!thread_.is_in_call()) std::tie(call_, has_transfers_) = std::pair(&region, false);
        thread_.begin_call(time, region.function, caller);
    }

    void leave(const RegionMeaning& region, Nanoseconds time) {
        if (region.kind == RegionMeaning::nothing) return thread_.start(time);
        if (region.kind == RegionMeaning::region) return thread_.leave(time, region.id);
        if (has(AttributeKind::calls) && summed_) {
            const uint64_t calls = attribute(AttributeKind::calls);
            thread_.summed_calls(summed_->first, time, region.function, calls,
                                 static_cast<Nanoseconds>(attribute(AttributeKind::ns_in_mpi)), summed_->second);
            if (region.function == MpiFunctionId())
                all_.run.omit("the functions and bytes of calls that were not logged", calls,
                              "The trace is of a thinned log. Their time is under `(not logged)`.");
            return summed_.reset();
        }
        all_.is_own ? explain_own_call() : explain_foreign_call(region);
        thread_.end_call(time);
    }

    void explain_own_call() {
        if (has(AttributeKind::sent_bytes))
            thread_.move({attribute(AttributeKind::sent_bytes), attribute(AttributeKind::received_bytes)});
        if (has(AttributeKind::lacks_partners)) thread_.lacks_partners();
        if (!has(AttributeKind::probed_communicator)) return;
        const auto part = [&](AttributeKind::Name name) { return static_cast<uint32_t>(attribute(name)); };
        if (const std::optional<Message> message =
                process_.communicators.message({Record::receive, part(AttributeKind::probed_communicator),
                                                part(AttributeKind::probed_rank), part(AttributeKind::probed_tag)}))
            thread_.probe(*message);
    }

    // OTF2 has no record of what a probe found.
    void explain_foreign_call(const RegionMeaning& region) {
        if (has_transfers_) return;
        if (!all_.archive.has_all_messages) {
            if (region.has_partners || region.is_poll) thread_.lacks_partners();
            if (region.has_partners && !region.is_probe)
                all_.run.omit("the messages of some calls", 1,
                              "The trace does not say what they sent, received or completed.");
        } else if (region.is_poll) {
            thread_.finds_nothing();
        } else if (region.is_probe) {
            thread_.lacks_partners();
        }
    }

    void take_transfer(const Record& record, Nanoseconds time) {
        has_transfers_ = true;
        const uint64_t request = request_of(record);
        switch (record.kind) {
            case Record::post_receive: thread_.start(time); return thread_.post_receive(request);
            case Record::complete_send:
            case Record::complete_collective: return thread_.complete(request);
            case Record::cancel: return thread_.cancel(request);
            case Record::collective: return thread_.collective(operation_of(record));
            case Record::post_collective:
                if (const Record* completion = stream.completion_of(record.request))
                    return thread_.post_collective(operation_of(*completion), request);
                // Later operations on its communicator may be joined wrongly, so this must not pass in silence.
                return all_.run.omit("some non-blocking collective operations", 1,
                                     "The trace does not complete them soon enough to tell their communicator.");
            default: return take_message(record, time);
        }
    }

    void take_message(const Record& record, Nanoseconds time) {
        std::optional<Message> message = process_.communicators.message(record);
        if (!message) return;
        if (record.kind == Record::access) return thread_.access(message->peer, {record.value, record.received});
        const bool is_send = record.kind == Record::send || record.kind == Record::post_send;
        message->is_matchable &= is_send ? all_.survey.is_matchable(process_.rank, message->peer, *message)
                                         : all_.survey.is_matchable(message->peer, process_.rank, *message);
        switch (record.kind) {
            case Record::send: return thread_.send(time, *message);
            case Record::post_send: return thread_.post_send(time, *message, request_of(record));
            case Record::receive: return thread_.receive(time, *message);
            default: return thread_.complete_receive(time, *message, request_of(record));
        }
    }

    Collective operation_of(const Record& record) {
        Collective operation = process_.communicators.collective(record);
        if (!all_.survey.is_matchable(operation)) operation.members = 0;
        if (!all_.is_own && !all_.archive.is_eztrace && (record.value != 0 || record.received != 0))
            all_.foreign_sizes++;
        return operation;
    }

    void transfer_file(uint64_t bytes) {
        const bool is_known = thread_.is_in_call() && call_ != nullptr && bytes != OTF2_UNDEFINED_UINT64;
        if (is_known && call_->writes_file) thread_.move({bytes, 0});
        if (is_known && call_->reads_file) thread_.move({0, bytes});
        all_.run.omit("the files of some reads and writes", 1,
                      "They are imported as the calls or regions around them.");
    }

    void count(const Record& record, Nanoseconds time) {
        uint64_t& last = last_values_[record.subject];
        const uint64_t earlier = record.tag == OTF2_METRIC_ACCUMULATED_START ? std::min(last, record.value) : 0;
        last = record.value;
        const Definitions& defined = all_.archive.defined;
        thread_.start(time);
        thread_.count(defined.text(defined.counters.at(record.subject).name), record.value - earlier);
    }

    void sample(const Record& record, Nanoseconds time) {
        if (const std::optional<int64_t> weight = all_.meanings.weight_of(record.tag))
            return thread_.sample(time, all_.meanings.stack(record.subject), *weight);
        all_.run.omit("the samples of further sources", 1, "Only those of the first are kept.");
    }

    Import& all_;
    ProcessImport& process_;
    ThreadBuilder thread_;
    uint64_t counted_ = 0;
    uint32_t given_ = 0;
    std::array<uint64_t, attribute_kinds.size()> attributes_{};
    const RegionMeaning* call_ = nullptr;
    bool has_transfers_ = false;
    std::optional<std::pair<Nanoseconds, LocationId>> summed_;
    std::unordered_map<OTF2_MetricMemberRef, uint64_t> last_values_;
};

// Messages are numbered for the process, so its threads take turns by time.
void read_threads(std::deque<ThreadImport>& threads) {
    using Turn = std::pair<Nanoseconds, size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    const auto queue = [&](size_t thread) {
        const Record* next = threads[thread].stream.front();
        next != nullptr ? turns.emplace(next->time, thread) : threads[thread].end();
    };
    for (size_t thread = 0; thread < threads.size(); thread++) queue(thread);
    while (!turns.empty()) {
        const size_t thread = turns.top().second;
        turns.pop();
        threads[thread].take_until(turns.empty() ? std::numeric_limits<Nanoseconds>::max() : turns.top().first);
        queue(thread);
    }
}

void read_process(Import& all, const TracedProcess& traced) {
    constexpr size_t max_open_files = 256;
    const Definitions& defined = all.archive.defined;
    const Rank rank = traced.rank.value_or(schema::no_peer);
    ProcessImport process{
        all.run.add_process({.node = traced.node,
                             .rank = traced.rank,
                             .world_size = traced.rank ? static_cast<int32_t>(defined.ranks.size()) : 0,
                             .world = traced.rank ? 0U : 1U,
                             .has_own_clock = !all.archive.has_all_messages}),
        rank, Communicators(all.archive, rank), all.survey.offset_of(rank)};
    for (uint32_t number = 0; number < traced.locations.size();) {
        std::deque<ThreadImport> threads;
        for (; number < traced.locations.size() && threads.size() < max_open_files; number++)
            threads.emplace_back(all, process, number, traced.locations[number]);
        read_threads(threads);
    }
}

std::filesystem::path only_anchor(std::span<const Input> inputs) {
    std::vector<std::filesystem::path> anchors;
    for (const Input& input : inputs) std::ranges::copy(anchors_in(input), std::back_inserter(anchors));
    if (anchors.empty())
        throw Error(fmt::format("{} is only a part of an OTF2 trace", inputs.front().path.string()),
                    "Name the trace's file NAME.otf2, or the folder that holds it.");
    if (anchors.size() > 1)
        throw Error(fmt::format("{} and {} are two traces", anchors[0].string(), anchors[1].string()), "Name one.");
    return anchors.front();
}

void read_otf2(std::span<const Input> inputs, RunBuilder& run) {
    Archive archive(only_anchor(inputs));
    const Definitions& defined = archive.defined;
    const std::vector<TracedProcess> processes = processes_of(archive);
    if (processes.empty()) archive.refuse("has no events");
    uint64_t events = 0;
    for (const auto& [id, location] : defined.locations) {
        const uint64_t count = archive.events_of(id).value_or(0);
        if (location.type != OTF2_LOCATION_TYPE_METRIC) events += count;
        if (location.type == OTF2_LOCATION_TYPE_METRIC)
            run.omit("values of some metrics", count, "Only counts that add up become counters.");
    }
    const bool needs_survey = !archive.has_all_messages && !defined.ranks.empty();
    ProgressBar progress("Reading", needs_survey ? 2 * events : events);
    Import all{archive, run, progress};
    if (needs_survey) all.survey.read(archive, processes, progress);
    if (all.is_own) run.set_start(0);
    for (const TracedProcess& process : processes) read_process(all, process);

    // EZTrace names the root of its system tree for the program.
    if (all.command.empty() && archive.is_eztrace && defined.tree.contains(0))
        all.command = {defined.text(defined.tree.at(0).name)};
    run.set_command(all.command);
    run.set_tool(archive.creator.empty() && archive.is_eztrace ? "EZTrace" : archive.creator);
    run.omit("brief regions, so that counts and times are too low", archive.lacks_regions ? 1 : 0,
             "The trace is of a thinned log. The run that it was exported from has the exact figures.");
    run.omit("collective calls' bytes by parscope's rule", all.foreign_sizes,
             "They are as the trace has them. Score-P counts a block for each pair of ranks, a rank's own included.");
}

}  // namespace
}  // namespace otf2

const Importer otf2_importer{"OTF2", is_part_of_otf2, otf2::read_otf2};

}  // namespace parscope::importing
