// MPI-IO. The probe of files says how long a call's own file calls took. A collective call is also logged with those
// file calls, so that a reader can tell when the last rank entered, and when others were writing for this one.
#include "record/channel/hash.hpp"
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forms.hpp"
#include "record/probes/mpi/hints.hpp"
#include "record/probes/mpi/transfer.hpp"
#include "record/runtime/series.hpp"
#include "schema/io.hpp"

namespace parscope::mpi {
namespace {

using Span = schema::MpiIo::Span;

constinit runtime::FlatMap<runtime::RecordId> site_series;

runtime::Series<schema::MpiIo> series_for(const Call& call, bool is_collective) {
    const WorldLock lock(call.concurrent);
    runtime::RecordId* known = site_series.insert(channel::mix(as_word(&call.site), runtime::shared.generation));
    if (known == nullptr) return {};
    if (*known == 0)
        *known = runtime::add_series<schema::MpiIo>({.labels = {.function = call.site.function->name(),
                                                                .kind = is_collective ? "collective" : "independent"},
                                                     .thread = call.thread.number,
                                                     .place = call.site.caller})
                     .id;
    return runtime::series_of<schema::MpiIo>(*known);
}

// Returns whether the call succeeded.
template <size_t arity = Call::any_arity>
bool run_and_count(Call& call, const runtime::Series<schema::MpiIo>& series) {
    const runtime::FileTime before = call.thread.files;
    const bool has_succeeded = call.run<arity>();
    const runtime::FileTime& after = call.thread.files;
    series->calls++;
    series->time += call.busy;
    series->own_files += std::min(after.ticks - before.ticks, call.busy);
    series->read_bytes += after.read_bytes - before.read_bytes;
    series->written_bytes += after.written_bytes - before.written_bytes;
    if (const size_t count = call.site.function->count; has_succeeded && count != 0)
        series->data_bytes += call.bytes(count, count + 1);
    return has_succeeded;
}

// All ranks choose alike: a file's first calls, and then runs of calls, ever more rarely.
bool is_to_be_logged(uint64_t file, uint32_t number) {
    constexpr uint32_t first_calls = 4096;
    constexpr uint32_t run_length = 32;
    return channel::mix(file, number / run_length) % (number / first_calls + 1) == 0;
}

// `members` is the file, or the communicator that opens one. Returns whether the call succeeded.
bool operate_on_file(Call& call, InUse& members, bool opens) {
    const runtime::Series<schema::MpiIo> series = series_for(call, true);
    Request operation = enter_collective(call, members, schema::Needs::all, schema::no_peer);
    call.thread.files.logs_all =
        opens || (members && (runtime::budget.events == 0 || is_to_be_logged(members->id, members->collectives + 1)));
    const bool has_succeeded = run_and_count(call, series);
    const bool is_whole = std::exchange(call.thread.files.logs_all, false);
    // A call that fails does so on some ranks only, and the next must have one number on all.
    if (opens && has_succeeded ? !members.is_described() : !members) return false;
    leave_collective(call, *members, operation);
    if (is_whole)
        call.thread.spans.add_regardless(
            series.id, Span::collective, call.start, call.end,
            schema::CollectiveIo{members->id + operation.number, static_cast<uint32_t>(members->size)}.pack());
    return has_succeeded;
}

// After a system call each return is mispredicted, so it pays to have few frames.
struct IndependentCall {
    template <size_t arity>
    static Word run(Call& call) {
        const runtime::Series<schema::MpiIo> series = series_for(call, false);
        run_and_count<arity>(call, series);
        call.thread.spans.add(series.id, Span::independent, call.start, call.end);
        return call.finish();
    }
};

}  // namespace

Word behaviour::file(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return choose_form<IndependentCall, Form{5}, Form{6}>(thread, site, arguments);
}

Word behaviour::collective_file(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    InUse file(arguments[0], world.files);
    operate_on_file(call, file, false);
    return call.finish();
}

// (communicator, path, mode, info, file)
Word behaviour::open_file(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    InUse parent(arguments[0]);
    const bool has_opened = operate_on_file(call, parent, true);
    const uint32_t child = parent ? ++parent->children : 0;
    if (Communicator* made = has_opened ? describe_communicator(parent.handle()) : nullptr) {
        made->id = derived_identity(*made, parent.handle(), parent->id, child);
        if (made->rank == 0) note_hints(made->id, *as_pointer<Word>(arguments[4]), as_pointer<char>(arguments[1]));
        enter_handle(world.files, handle_at(arguments[4]), made);
    }
    return call.finish();
}

Word behaviour::close_file(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    InUse file(arguments[0] == 0 ? 0 : handle_at(arguments[0]), world.files);
    if (file && file->rank == 0) note_last_hints(file->id, *as_pointer<Word>(arguments[0]));
    if (operate_on_file(call, file, false)) remove_handle(world.files, file.handle(), &*file);
    return call.finish();
}

}  // namespace parscope::mpi
