// MPI-IO. The probe of files says how long a call's own file calls took. A collective call is also logged with those
// file calls, so that a reader can tell when the last rank entered, and when others were writing for this one.
#include "record/channel/hash.hpp"
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/hints.hpp"
#include "record/probes/mpi/transfer.hpp"
#include "record/runtime/series.hpp"

namespace parscope::mpi {
namespace {

// clang-format off
#define PARSCOPE_FILE_CALL_FIGURES(X)                                                                \
    X(count, calls) X(duration, time) X(duration, own_files) X(count, read_bytes) X(count, written_bytes) \
    X(count, data_bytes)
// clang-format on
PARSCOPE_FORM(FileCallFigures, "mpi-io", "function kind", "collective independent", totals, PARSCOPE_FILE_CALL_FIGURES);

struct SiteEntry {
    runtime::RecordId id;
    FileCallFigures* figures;
};
constinit runtime::FlatMap<SiteEntry> site_entries;

runtime::Entry<FileCallFigures> entry_of(const Call& call, bool is_collective) {
    const WorldLock lock;
    SiteEntry* known = site_entries.insert(channel::mix(as_word(&call.site), runtime::shared.generation));
    if (known == nullptr) return {};
    if (known->figures == nullptr) {
        const auto made = runtime::add_entry<FileCallFigures>(
            {.texts = {call.site.function->name(), is_collective ? "collective" : "independent"},
             .thread = call.thread.number,
             .place = call.site.caller});
        *known = {made.id, made.figures};
    }
    return {known->id, known->figures};
}

// Returns whether the call succeeded.
bool run_and_count(Call& call, const runtime::Entry<FileCallFigures>& entry) {
    const runtime::FileTime before = call.thread.files;
    const bool has_succeeded = call.run();
    const runtime::FileTime& after = call.thread.files;
    entry->calls++;
    entry->time += call.busy;
    entry->own_files += std::min(after.ticks - before.ticks, call.busy);
    entry->read_bytes += after.read_bytes - before.read_bytes;
    entry->written_bytes += after.written_bytes - before.written_bytes;
    if (const size_t count = call.site.function->count; has_succeeded && count != 0)
        entry->data_bytes += call.bytes(count, count + 1);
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
    constexpr int member_bits = 24;
    const runtime::Entry<FileCallFigures> entry = entry_of(call, true);
    Request operation = enter_collective(call, members, schema::Needs::all, schema::no_peer);
    call.thread.files.logs_all =
        opens || (members && (runtime::budget.events == 0 || is_to_be_logged(members->id, members->collectives + 1)));
    const bool has_succeeded = run_and_count(call, entry);
    const bool is_whole = std::exchange(call.thread.files.logs_all, false);
    // A call that fails does so on some ranks only, and the next must have one number on all.
    if (opens && has_succeeded ? !members.is_described() : !members) return false;
    leave_collective(call, *members, operation);
    if (is_whole)
        call.thread.spans.add_regardless(entry.id, 0, call.start, call.end,
                                         (members->id + operation.number) << member_bits | members->size);
    return has_succeeded;
}

}  // namespace

Word behaviour::file(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    const runtime::Entry<FileCallFigures> entry = entry_of(call, false);
    run_and_count(call, entry);
    thread.spans.add(entry.id, 1, call.start, call.end);
    return call.finish();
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
