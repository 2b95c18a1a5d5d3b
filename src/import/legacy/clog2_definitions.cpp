#include "import/legacy/clog2_definitions.hpp"

#include <fmt/core.h>

#include "import/legacy/mpe_text.hpp"
#include "store/format/colour.hpp"

namespace parscope::importing {
namespace {

using Habit = Clog2Meaning::Habit;

// The state of some collective calls is logged on another communicator than the one that takes part.
Habit habit_of(std::string_view name, const MpiTraits& traits) {
    if (traits.role == schema::Role::collective) {
        const bool has_other_members = name.starts_with("MPI_Intercomm") || name.starts_with("MPI_Comm_create_group") ||
                                       name == "MPI_Comm_accept" || name == "MPI_Comm_connect" ||
                                       name == "MPI_Comm_join" || name.starts_with("MPI_Comm_spawn");
        return has_other_members || traits.only_posts ? Habit::transfers : Habit::collects;
    }
    if (name == "MPI_Irecv" || name == "MPI_Imrecv") return Habit::posts_receive;
    if (name.starts_with("MPI_Wait") || name.starts_with("MPI_Test")) return Habit::completes;
    if (name == "MPI_Probe" || name == "MPI_Mprobe") return Habit::probes;
    return traits.only_posts ? Habit::posts_sends : Habit::transfers;
}

}  // namespace

Clog2Definitions::Clog2Definitions(std::span<const Input> inputs, RunBuilder& run, ProgressBar& bar) : run_(run) {
    for (const Input& input : inputs) read(input, inputs.size() == 1, bar);
    if (!nodes.contains(0))
        throw Error(inputs.front().path.string() + " does not name its states, which only rank 0 does",
                    "Give the job's merged log, or rank 0's own file too.");
    run.omit("the logs of some ranks", std::max<int64_t>(world_size - std::ssize(nodes), 0),
             "Their files were not given.");
}

void Clog2Definitions::read(const Input& input, bool is_alone, ProgressBar& bar) {
    Clog2File log(input);
    if (log.is_merged() && !is_alone)
        throw Error(input.path.string() + " is the log of a whole job", "Import it by itself.");
    world_size = std::max(world_size, log.world_size());
    File& file = files.emplace_back();
    intercommunicator_ = nullptr;
    uint64_t done = 0;
    for (Clog2Record record; log.next(record); bar.advance(log.offset() - std::exchange(done, log.offset()))) {
        if (record.kind == Clog2Kind::state_definition) define_state(record.body);
        if (record.kind == Clog2Kind::event_definition) define_event(record.body);
        if (record.kind == Clog2Kind::communicator) define_communicator(log, record.body, file);
    }
    if (file.handles.empty() || (!log.is_merged() && !file.rank)) throw log.damaged("it has no MPI_COMM_WORLD");
}

void Clog2Definitions::define_state(const Fields& body) {
    constexpr int32_t first_state_of_program = 300;
    const std::string name(body.text(40, 32));
    const bool is_mpes = body.i32(0) < first_state_of_program;
    Clog2Meaning meaning{.format = std::string(body.text(72, 40))};
    if (is_mpes && name.starts_with("MPI_")) {
        const MpiTraits traits = traits_of(name);
        meaning.kind = Clog2Meaning::Kind::call;
        meaning.habit = habit_of(name, traits);
        meaning.may_wait = meaning.habit == Habit::probes || name.starts_with("MPI_Wait");
        meaning.function = run_.mpi_function(name);
    } else if (!is_mpes || !name.ends_with("_waited")) {  // those only hold Jumpshot's arrows
        meaning.kind = Clog2Meaning::Kind::region;
        meaning.region = run_.region({name, format::css_colour(body.text(16, 24))});
    }
    meanings[body.i32(4)] = meaning;
    meaning.is_end = true;
    meanings[body.i32(8)] = meaning;
    require_at_most(meanings.size(), RunBuilder::max_names, "kinds of events");
}

// Those below 0 are MPE's own, for the making and freeing of communicators.
void Clog2Definitions::define_event(const Fields& body) {
    meanings[body.i32(0)] = {.kind = body.i32(0) < 0 ? Clog2Meaning::Kind::nothing : Clog2Meaning::Kind::mark,
                             .name = std::string(body.text(32, 32)),
                             .format = std::string(body.text(64, 40))};
    require_at_most(meanings.size(), RunBuilder::max_names, "kinds of events");
}

void Clog2Definitions::define_communicator(const Clog2File& log, const Fields& body, File& file) {
    enum Making { world = 0, self = 1, freed = 10, own_half = 101, remote_half = 102, inter = 1000 };
    const int32_t making = body.i32(0);
    const int32_t rank = body.i32(8);
    const Rank world_rank(body.i32(12));
    if (making == freed) return;
    if (world_rank < 0 || world_rank >= static_cast<int32_t>(RunBuilder::max_threads))
        throw log.damaged(fmt::format("it has a rank {}", world_rank));

    // Its name for all ranks is a random number, a time, and the node of the rank that chose them.
    const std::string_view node = body.text(28, 20);
    const std::string name = fmt::format("{} {} {}", body.u32(16), body.u64(20), node);
    Clog2Communicator& communicator =
        communicators_.try_emplace(name, Clog2Communicator{communicators_.size() + 1}).first->second;
    Clog2Handle& handle = file.handles[body.i32(4)] = {&communicator, &communicator};
    require_at_most(std::max(communicators_.size(), file.handles.size()), RunBuilder::max_names, "communicators");
    if (rank >= 0) communicator.world_ranks[rank] = world_rank;
    communicator.is_half |= making == own_half || making == remote_half;

    if (making == world) {
        if (world_.empty()) world_ = name;
        if (world_ != name)
            throw Error("these logs of MPE's are of several jobs",
                        "Import one job's at a time, and not what clog2_join made of them.");
        if (!nodes.try_emplace(world_rank).second)
            throw Error(fmt::format("these logs have rank {} twice", world_rank));
        communicator.is_world = true;
        if (!log.is_merged()) file.rank = world_rank;
    }
    if (making == self) nodes[world_rank] = node;
    if (log.is_merged()) return;
    if (making == inter) intercommunicator_ = &handle;
    if (making == own_half && intercommunicator_ != nullptr) intercommunicator_->own = &communicator;
    if (making == remote_half && intercommunicator_ != nullptr) intercommunicator_->remote = &communicator;
}

}  // namespace parscope::importing
