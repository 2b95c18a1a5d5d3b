// Imports the traces of LAM/MPI.
#include <fmt/core.h>

#include <algorithm>

#include "import/importer.hpp"
#include "import/legacy/lam_calls.hpp"
#include "import/legacy/lam_datatypes.hpp"
#include "import/legacy/lam_pairing.hpp"
#include "import/progress_bar.hpp"

namespace parscope::importing {
namespace {

// Turns one rank's records into calls. Most are a call each. Those between a wrapper's two records are parts of it, and
// MPI_Startall has one for each request.
class LamRankReader {
public:
    LamRankReader(const LamProcess& process, Rank rank, LamIdentities& identities, LamPairing& pairing, RunBuilder& run,
                  ThreadBuilder thread)
        : process_(process),
          rank_(rank),
          contexts_(process, rank, identities),
          pairing_(pairing),
          run_(run),
          thread_(thread),
          marks_(process.marks) {}

    void read(ProgressBar& bar) {
        const std::span<const LamRecord> records = records_after_init(process_);
        thread_.start(aligned(records.empty() ? process_.initialised.value_or(0) : records.front().time));
        while (!records.empty() && !marks_.empty() && marks_.front().time < records.front().time)
            marks_ = marks_.subspan(1);
        for (const LamRecord& record : records) {
            if (starting_until_ && !continues_starting(record)) end_starting();
            if (!thread_.is_in_call()) add_marks_until(record.time);
            if (record.is_call()) add_call(record);
            if (record.kind == LamKind::wrapper) add_wrapper(record);
            if (record.kind == LamKind::on && &record != &records.front())
                thread_.leave(aligned(record.time), tracing_off());
            if (record.kind == LamKind::off && &record != &records.back())
                thread_.enter(aligned(record.time), tracing_off());
            contexts_.pass(record);
            bar.advance();
        }
        if (starting_until_) end_starting();
        add_marks_until(INT64_MAX);
        thread_.end();
    }

private:
    using Request = std::tuple<bool, int32_t, int32_t, int32_t, int32_t, int32_t>;

    Nanoseconds aligned(Nanoseconds time) const { return time + process_.skew; }
    RegionId tracing_off() { return run_.region({"(tracing off)", "gray"}); }
    MpiFunctionId function(int32_t number) { return run_.mpi_function(lam_function(number).name); }

    void add_marks_until(Nanoseconds time) {
        for (; !marks_.empty() && marks_.front().time <= time; marks_ = marks_.subspan(1)) {
            const LamMark& mark = marks_.front();
            if (mark.kind == LamKind::buoy) {
                thread_.mark(aligned(mark.time), mark.text);
                continue;
            }
            if (colour_) thread_.leave(aligned(mark.time), *std::exchange(colour_, std::nullopt));
            if (mark.kind == LamKind::colour_on)
                thread_.enter(aligned(mark.time), colour_.emplace(run_.region({"colour " + mark.text, mark.text})));
        }
    }

    // Inside collective calls, LAM writes the ends of wrappers but not their beginnings.
    void add_wrapper(const LamRecord& record) {
        if (record.function != 0) {
            thread_.begin_call(aligned(record.time), function(record.function));
            thread_.blocked(aligned(record.time), aligned(record.time));
            if (wrappers_++ == 0)
                exchanges_ = std::string_view(lam_function(record.function).name).starts_with("MPI_Sendrecv");
        } else if (wrappers_ > 0) {
            thread_.end_call(aligned(record.time));
            exchanges_ &= --wrappers_ > 0;
        }
    }

    static bool starts(const LamRecord& record) { return lam_function(record.caller).kind == LamFunction::starts_all; }
    static bool ends_starting(const LamRecord& record) {
        return lam_function(record.function).kind == LamFunction::starts_all;
    }

    bool continues_starting(const LamRecord& record) const {
        constexpr Nanoseconds rounding = 1000;
        return record.is_call() &&
               (ends_starting(record) || (starts(record) && aligned(record.time) <= *starting_until_ + rounding));
    }

    void end_starting() { thread_.end_call(*std::exchange(starting_until_, std::nullopt)); }

    void add_call(const LamRecord& record) {
        if (record.system_us == INT32_MIN || record.blocked_us == INT32_MIN)
            run_.omit("the lengths of some calls", 1, "LAM cannot record more than 35 minutes. They count as short.");
        const Nanoseconds start = aligned(record.time);
        const Nanoseconds unblocked = start + Nanoseconds{1000} * std::max(record.blocked_us, 0);
        const Nanoseconds end = unblocked + Nanoseconds{1000} * std::max(record.system_us, 0);
        if (!starting_until_) thread_.begin_call(start, function(record.caller != 0 ? record.caller : record.function));
        add_parts(record, start);
        thread_.blocked(start, unblocked);
        starting_until_ = end;
        if (!starts(record)) end_starting();
    }

    void add_parts(const LamRecord& record, Nanoseconds time) {
        const LamFunction::Kind kind = lam_function(record.function).kind;
        const LamContexts::Known* communicator = contexts_.find(record.context);
        if (record.kind == LamKind::no_io && kind == LamFunction::posts_receive) {
            if (!exchanges_) thread_.post_receive(post(record, false));
        } else if (record.kind == LamKind::no_io && kind == LamFunction::posts_send) {
            thread_.complete(take(record, true));
        } else if (is_collective(record, communicator)) {
            add_collective(record, *communicator);
        } else if (communicator == nullptr) {
            run_.omit("the partners of some calls", 1, "The trace leaves open which communicator they used.");
            thread_.lacks_partners();
        } else if (record.kind == LamKind::output) {
            add_send(record, time, message_of(record, *communicator), kind == LamFunction::posts_send);
        } else if (record.kind == LamKind::input) {
            add_receive(record, time, message_of(record, *communicator), kind == LamFunction::posts_receive);
        } else if (kind == LamFunction::probes) {
            const Message message = message_of(record, *communicator);
            message.peer >= 0 && message.tag >= 0 && !has_lone_receives_ ? thread_.probe(message)
                                                                         : thread_.lacks_partners();
        }
    }

    void add_send(const LamRecord& record, Nanoseconds time, Message message, bool is_posted) {
        if (record.peer < 0) return;  // MPI_PROC_NULL
        const std::optional<uint64_t> bytes = bytes_of(process_, record);
        if (!bytes) run_.omit("the sizes of some messages", 1, "The trace lacks their datatypes. They count as 0.");
        message.bytes = bytes.value_or(0);
        // On a communicator that nobody receives on, it is counted and cannot be taken for another.
        if (!pairing_.is_received(rank_, message)) message.communicator = 0;
        is_posted ? thread_.post_send(time, message, post(record, true)) : thread_.send(time, message);
    }

    // The record has the size of the buffer, so the bytes are taken from the sender's.
    void add_receive(const LamRecord& record, Nanoseconds time, Message message, bool was_posted) {
        if (record.matched_peer < 0) return;
        const std::optional<uint64_t> bytes = pairing_.bytes_sent(rank_, message);
        const uint64_t request = was_posted && !exchanges_ ? take(record, false) : 0;
        message.bytes = bytes.value_or(0);
        has_lone_receives_ = !bytes;
        if (!bytes) {
            run_.omit("the bytes and senders of some receives", 1, "The trace does not hold their sends.");
            thread_.cancel(request);
            thread_.lacks_partners();
        } else {
            thread_.complete_receive(time, message, request);
        }
    }

    void add_collective(const LamRecord& record, const LamContexts::Known& communicator) {
        const auto members = static_cast<int32_t>(communicator.communicator->own.size());
        Collective operation{communicator.identity, members, {}, communicator.own_rank};
        if (const Rank root = communicator.peer(record.peer); root >= 0) operation.root = root;
        if (const std::optional<uint64_t> block = bytes_of(process_, record))
            operation.bytes = collective_bytes(lam_function(record.function).name, *block, members,
                                               communicator.own_rank, operation.root == rank_);
        if (!pairing_.is_joined(rank_, communicator.identity)) operation = {.bytes = operation.bytes};
        thread_.collective(operation);
    }

    // A request's records repeat its arguments, and have nothing else to tell it by.
    static Request request_of(const LamRecord& record, bool is_send) {
        return {is_send, record.context, record.peer, record.tag, record.datatype, record.count};
    }

    uint64_t post(const LamRecord& record, bool is_send) {
        return requests_.emplace(request_of(record, is_send), ++posted_)->second;
    }

    // The oldest, or 0.
    uint64_t take(const LamRecord& record, bool is_send) {
        const Request request = request_of(record, is_send);
        const auto found = requests_.lower_bound(request);
        return found == requests_.end() || found->first != request ? 0 : requests_.extract(found).mapped();
    }

    const LamProcess& process_;
    Rank rank_;
    LamContexts contexts_;
    LamPairing& pairing_;
    RunBuilder& run_;
    ThreadBuilder thread_;
    std::span<const LamMark> marks_;  // those to come
    std::optional<RegionId> colour_;
    std::optional<Nanoseconds> starting_until_;  // in MPI_Startall
    int wrappers_ = 0;
    bool exchanges_ = false;  // in MPI_Sendrecv, whose own request is none of the program's
    bool has_lone_receives_ = false;
    std::multimap<Request, uint64_t> requests_;
    uint64_t posted_ = 0;
};

// A rank's last record is a copy of its last switch, so a file that was cut between two records is known too.
bool has_last_switch(const LamProcess& process) {
    return process.records.back().kind == LamKind::off && process.records.back().time == process.switches.back().time;
}

void check_lam_trace(const Input& input, const std::vector<LamProcess>& processes, RunBuilder& run) {
    const auto has_records = [](const LamProcess& process) { return !process.records.empty(); };
    // LAM may have dropped all of a rank's records. A cut takes those of the last ranks, and no beginning of another.
    const LamProcess* last = processes.data();
    bool has_dropped = false;
    for (const LamProcess& process : processes) {
        if (has_records(process)) last = &process;
        has_dropped |= has_records(process) && lacks_beginning(process);
    }
    for (const LamProcess& process : processes) {
        const bool has_ended = !process.switches.empty() && !lacks_end(process);
        if (has_ended && (has_records(process) ? !has_last_switch(process) : !has_dropped && &process >= last))
            throw Error(fmt::format("{} is cut short: it lacks the last calls of rank {}", input.path.string(),
                                    &process - processes.data()),
                        "Run `lamtrace -mpi` again, after the job has ended.");
        run.omit("the first calls of some ranks", lacks_beginning(process) ? 1 : 0,
                 "LAM keeps the last 2 MiB of each node's trace.");
        run.omit("the last calls of some ranks", lacks_end(process) ? 1 : 0, "They had not reached MPI_Finalize.");
        run.omit("the calls in some periods", process.switches.empty() ? 0 : (process.switches.size() - 1) / 2,
                 "Tracing was off, so they count as computation.");
    }
    if (!has_records(*last)) throw Error(input.path.string() + " holds no calls", "Run the job with `mpirun -ton`.");
}

void read_lam(std::span<const Input> inputs, RunBuilder& run) {
    if (inputs.size() > 1)
        throw Error(inputs.front().path.string() + " is the trace of a whole job", "Import it by itself.");
    const std::vector<LamProcess> processes = read_lam_file(inputs.front());
    check_lam_trace(inputs.front(), processes, run);
    run.set_command({processes.front().name});
    LamIdentities identities;
    LamPairing pairing(processes, identities);
    uint64_t records = 0;
    for (const LamProcess& process : processes) records += process.records.size();
    ProgressBar bar("Writing", records);
    const auto size = static_cast<int32_t>(processes.size());
    for (Rank rank = 0; rank < size; rank++) {
        const LamProcess& process = processes[rank];
        if (process.records.empty()) continue;
        ProcessBuilder builder =
            run.add_process({fmt::format("n{}", process.node), process.name, rank, size, 0, process.pid});
        LamRankReader(process, rank, identities, pairing, run, builder.thread(0)).read(bar);
    }
}

}  // namespace

const Importer lam_importer{"LAM/MPI", is_lam_file, read_lam};

}  // namespace parscope::importing
