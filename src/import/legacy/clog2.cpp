// Imports MPE's CLOG2.
#include <algorithm>

#include "import/importer.hpp"
#include "import/legacy/clog2_definitions.hpp"
#include "import/legacy/mpe_text.hpp"

namespace parscope::importing {
namespace {

class Clog2Reader {
public:
    Clog2Reader(const Clog2Definitions& definitions, RunBuilder& run) : definitions_(definitions), run_(run) {
        const int32_t world_size = std::max<int32_t>(definitions.world_size, definitions.nodes.rbegin()->first + 1);
        for (const auto& [rank, node] : definitions.nodes)
            ranks_.emplace(rank, RankState{run.add_process({.node = node, .rank = rank, .world_size = world_size})});
    }

    void read(const Input& input, const Clog2Definitions::File& file, ProgressBar& bar) {
        Clog2File log(input);
        uint64_t done = 0;
        for (Clog2Record record; log.next(record); bar.advance(log.offset() - std::exchange(done, log.offset()))) {
            const bool is_event = record.kind == Clog2Kind::bare_event || record.kind == Clog2Kind::event_with_cargo;
            if (!is_event && record.kind != Clog2Kind::message && record.kind != Clog2Kind::communicator) continue;
            const auto handle = file.handles.find(record.communicator);
            if (handle == file.handles.end()) throw log.damaged("an event is of an unknown communicator");
            const auto rank = ranks_.find(file.rank ? *file.rank : world_rank(*handle->second.own, record.rank));
            if (rank == ranks_.end() || record.thread < 0)
                throw log.damaged("an event is of an unknown rank or thread");
            Thread& thread = rank->second.thread(record.thread);
            if (is_event) {
                add_event(record, rank->second, thread, handle->second);
            } else if (record.kind == Clog2Kind::message) {
                // Merging gives each message the communicator that its peer's rank is in.
                const auto peers = file.rank ? handle : file.handles.find(record.body.i32(4));
                if (peers == file.handles.end()) throw log.damaged("a message is of an unknown communicator");
                add_message(record, rank->second, thread, {handle->second.own, peers->second.remote});
            } else {
                thread.builder.start(record.time);
            }
        }
    }

private:
    using Habit = Clog2Meaning::Habit;
    using Kind = Clog2Meaning::Kind;

    struct Thread {
        ThreadBuilder builder;
        const Clog2Meaning* call = nullptr;  // the outermost
        bool has_messages = false;           // that call
        std::vector<RegionId> regions;
    };

    struct RankState {
        ProcessBuilder builder;
        std::unordered_map<int32_t, Thread> threads;

        // The log does not say which receive a wait completes, so it is taken to be the oldest.
        uint64_t posted_receives = 0;
        uint64_t completed_receives = 0;

        Thread& thread(int32_t number) {
            const auto known = threads.find(number);
            if (known != threads.end()) return known->second;
            return threads.emplace(number, Thread{builder.thread(number)}).first->second;
        }
    };

    // Or `no_peer`.
    static Rank world_rank(const Clog2Communicator& communicator, int32_t rank) {
        if (communicator.is_world) return Rank(rank);
        const auto found = communicator.world_ranks.find(rank);
        return found == communicator.world_ranks.end() ? schema::no_peer : found->second;
    }

    void add_event(const Clog2Record& record, RankState& rank, Thread& thread, const Clog2Handle& handle) {
        const auto found = definitions_.meanings.find(record.body.i32(0));
        if (found == definitions_.meanings.end()) {
            if (record.body.i32(0) >= 0)
                run_.omit("events without a description", 1, "The program gave MPE no name for them.");
            return;
        }
        const Clog2Meaning& meaning = found->second;
        const bool has_values = record.kind == Clog2Kind::event_with_cargo && !meaning.format.empty();
        if (meaning.kind == Kind::call && meaning.is_end) {
            end_call(record.time, thread);
        } else if (meaning.kind == Kind::call) {
            begin_call(record.time, rank, thread, meaning, handle);
        } else if (meaning.kind == Kind::region) {
            if (has_values) run_.omit("the values logged with states", 1, "A region has no place for them.");
            meaning.is_end ? leave(record.time, thread, meaning.region) : enter(record.time, thread, meaning.region);
        } else if (meaning.kind == Kind::mark) {
            const std::string values = has_values ? unpacked_text(meaning.format, record.body.bytes.substr(8)) : "";
            thread.builder.mark(record.time, has_values ? meaning.name + ": " + values : meaning.name);
        }
    }

    void begin_call(Nanoseconds time, RankState& rank, Thread& thread, const Clog2Meaning& meaning,
                    const Clog2Handle& handle) {
        thread.builder.begin_call(time, meaning.function);
        if (thread.call != nullptr) return;
        thread.call = &meaning;
        thread.has_messages = false;
        if (meaning.habit == Habit::posts_receive) thread.builder.post_receive(++rank.posted_receives);
        if (meaning.habit != Habit::collects) return;
        // A merged log does not tell a call on an intercommunicator from one on its half.
        const Clog2Communicator& communicator = *handle.own;
        const bool is_known = !communicator.is_half && (communicator.is_world || definitions_.has_all_ranks());
        const auto members = static_cast<int32_t>(communicator.world_ranks.size());
        if (is_known)
            thread.builder.collective(
                {communicator.identity, communicator.is_world ? definitions_.world_size : members});
    }

    static void end_call(Nanoseconds time, Thread& thread) {
        if (thread.call != nullptr && thread.call->may_wait && !thread.has_messages) thread.builder.lacks_partners();
        thread.builder.end_call(time);
        if (!thread.builder.is_in_call()) thread.call = nullptr;
    }

    void add_message(const Clog2Record& record, RankState& rank, Thread& thread, const Clog2Handle& handle) {
        constexpr int32_t sent = -101;
        const int32_t size = record.body.i32(16);
        if (size < 0) run_.omit("the sizes of some messages", 1, "MPE holds none of 2 GiB or more. They count as 0.");
        const auto [low, high] = std::minmax(handle.own->identity, handle.remote->identity);
        const Message message{world_rank(*handle.remote, record.body.i32(8)), record.body.i32(12), low << 32 | high,
                              static_cast<uint64_t>(std::max(size, 0))};
        const Habit habit = thread.call != nullptr ? thread.call->habit : Habit::transfers;
        thread.has_messages = true;
        if (record.body.i32(0) == sent && habit == Habit::posts_sends) {
            thread.builder.post_send(record.time, message, 0);
        } else if (record.body.i32(0) == sent) {
            thread.builder.send(record.time, message);
        } else if (habit == Habit::completes && rank.completed_receives < rank.posted_receives) {
            thread.builder.complete_receive(record.time, message, ++rank.completed_receives);
        } else {
            thread.builder.receive(record.time, message);
        }
    }

    static void enter(Nanoseconds time, Thread& thread, RegionId region) {
        thread.builder.enter(time, region);
        thread.regions.push_back(region);
    }

    // MPE's states need not nest. Those that began inside this one go on after it.
    void leave(Nanoseconds time, Thread& thread, RegionId region) {
        constexpr ptrdiff_t max_overlaps = 64;
        std::vector<RegionId>& open = thread.regions;
        const auto outermost = open.rbegin() + std::min(std::ssize(open), max_overlaps);
        const auto found = std::find(open.rbegin(), outermost, region);
        if (found == outermost)
            return run_.omit("the beginnings of some regions", 1, "The recording leaves them without being in them.");
        for (auto inner = open.rbegin(); inner <= found; ++inner) thread.builder.leave(time, *inner);
        for (auto inner = open.erase(found.base() - 1); inner != open.end(); ++inner) {
            thread.builder.enter(time, *inner);
            run_.omit("states that overlap", 1, "One that outlasts the state around it counts as two calls.");
        }
    }

    const Clog2Definitions& definitions_;
    RunBuilder& run_;
    std::unordered_map<Rank, RankState> ranks_;
};

void read_clog2(std::span<const Input> inputs, RunBuilder& run) {
    uint64_t size = 0;
    for (const Input& input : inputs) size += input.size;
    ProgressBar bar("Reading", 2 * size);
    const Clog2Definitions definitions(inputs, run, bar);
    run.set_tool("MPE");
    if (inputs.front().path.extension() == ".clog2") run.set_command({inputs.front().path.stem()});
    Clog2Reader reader(definitions, run);
    for (size_t i = 0; i < inputs.size(); i++) reader.read(inputs[i], definitions.files[i], bar);
}

}  // namespace

const Importer clog2_importer{"CLOG2", is_clog2_file, read_clog2};

}  // namespace parscope::importing
