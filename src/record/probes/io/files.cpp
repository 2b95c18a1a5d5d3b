#include "record/probes/io/files.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/probes/io/counting.hpp"
#include "record/probes/io/paths.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/process.hpp"

namespace parscope::io {

constinit decltype(descriptors) descriptors;

namespace {

using std::string_view;

// Why a file may get a series, and how many may for that reason.
enum Claim { first_files, large_files, folders, outer_folders, few, claims, no_claim };
constexpr std::array<uint32_t, claims> max_for = {1000, 1000, 400, 100, 16};
constexpr uint32_t max_files = 2600;
constexpr uint32_t slots = 4096;

constexpr uint64_t large_bytes = uint64_t{1} << 20;
constexpr uint64_t many_calls = 10'000;
constexpr int max_shares = 4096;

struct Table {
    std::atomic<uint16_t> places[slots];  // in `files`, from 1
    std::atomic<uint32_t> claimed[claims];
    std::atomic<uint32_t> count;
    std::atomic<int> descriptors_end;
};
constinit Table table{};
constinit runtime::LazyArray<File, 256, max_files + 1> files;
constinit runtime::LazyArray<FileMetrics, 32, max_shares> shares;
constinit FileMetrics uncounted{};
constinit File no_file{0, 0, Kind::other, &uncounted, nullptr, &uncounted};

uint64_t hash_of(string_view path, Kind kind) {
    uint64_t hash = channel::mix(path.size(), static_cast<uint64_t>(kind));
    for (size_t at = 0; at < path.size(); at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, path.data() + at, std::min(sizeof word, path.size() - at));
        hash = channel::mix(hash, word);
    }
    return hash;
}

runtime::Series<schema::File> add_file_series(string_view path, Kind kind) {
    constexpr std::array<string_view, 6> kinds = {"file", "folder", "device", "system", "mpi", "stream"};
    return runtime::add_series<schema::File>({.labels = {.path = path, .kind = kinds[static_cast<size_t>(kind)]}});
}

uint16_t add_file(string_view path, Kind kind, uint64_t hash, Claim claim) {
    table.claimed[claim]++;
    const uint32_t place = ++table.count;
    if (files.make(place) == nullptr) return 0;
    const auto series = add_file_series(path, kind);
    const runtime::Thread* owner = kind == Kind::folder || series.id == 0 ? nullptr : runtime::current_thread;
    files[place] = {hash, series.id, kind, series.metrics, owner, owner == nullptr ? series.metrics : nullptr};
    return place;
}

// Adding takes more stack than the program's may have. So a search there only finds, and else gives `not_yet_added`.
enum class Search : bool { finds, adds };
constinit File not_yet_added{};

// Of two threads that add one path at once, one leaves an empty series behind.
template <Search search>
File* find_file(string_view path, Kind kind, Claim claim) {
    const uint64_t hash = hash_of(path, kind);
    uint16_t added = 0;
    for (uint64_t slot = hash;; slot++) {
        std::atomic<uint16_t>& known = table.places[slot % slots];
        uint16_t place = known.load(std::memory_order_acquire);
        if (place == 0) {
            if (claim == no_claim || (added == 0 && table.claimed[claim] >= max_for[claim])) return nullptr;
            if (search == Search::finds) return &not_yet_added;
            if (added == 0) added = add_file(path, kind, hash, claim);
            if (added == 0) return nullptr;
            if (known.compare_exchange_strong(place, added)) return &files[added];
        }
        if (files[place].hash == hash) return &files[place];
    }
}

template <Search search>
File* one_of_few(string_view name, Kind kind) {
    File* file = find_file<search>(name, kind, few);
    return file != nullptr ? file : &no_file;
}

string_view folder_of(string_view path) { return {path.data(), path.empty() ? 0 : path.rfind('/')}; }

template <Search search>
File* folder_series(string_view path) {
    const string_view own = folder_of(path);
    if (File* folder = find_file<search>(own, Kind::folder, folders)) return folder;
    for (string_view outer = own; !outer.empty();) {
        outer = folder_of(outer);
        if (File* folder = find_file<search>(outer, Kind::folder, outer_folders)) return folder;
    }
    return one_of_few<search>("", Kind::folder);
}

bool is_mpis_own(string_view path, Opener opener) {
    const auto has = [&](string_view part) { return path.find(part) != string_view::npos; };
    if (opener == Opener::program || opener == Opener::mpi_to_read) return opener == Opener::mpi_to_read;
    return has("/ompi.") || has("/prte.") || has("/prterun.") || has("/pmix_") ||
           (opener == Opener::mpi_to_write && (path.starts_with("/dev/") || path.starts_with("/proc/")));
}

template <Search search>
File* classify(string_view path, Opener opener, Claim claim) {
    if (path.empty()) return one_of_few<search>("", Kind::folder);
    if (path.starts_with("pipe:")) return one_of_few<search>("(pipes)", Kind::stream);
    if (!path.starts_with('/') || path.starts_with("/memfd:")) return &no_file;
    if (path.starts_with("/dev/pt") || path.starts_with("/dev/tty"))
        return one_of_few<search>("(terminals)", Kind::stream);
    if (is_mpis_own(path, opener)) return one_of_few<search>("(MPI's own files)", Kind::mpi);
    for (const string_view system : {"/proc/", "/sys/"})
        if (path.starts_with(system)) return one_of_few<search>(folder_of(system), Kind::system);
    const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
    File* own = find_file<search>(path, is_device ? Kind::device : Kind::file, claim);
    return own != nullptr ? own : folder_series<search>(path);
}

// A path from a folder, or without one the descriptor's own file.
struct Wanted {
    const char* path;
    int descriptor;
    Opener opener;
    Claim claim;
};

template <Search search>
File* look_up_in(std::span<char> room, const Wanted& wanted) {
    const size_t size = wanted.path != nullptr ? absolute_path(wanted.descriptor, wanted.path, room)
                                               : path_of_descriptor(wanted.descriptor, room);
    if (search == Search::finds && size == room.size()) return &not_yet_added;
    if (size == 0 && wanted.path != nullptr) return &no_file;
    // Without /proc there are no names.
    if (size == 0 && syscall(SYS_fcntl, wanted.descriptor, F_GETFD) < 0) return nullptr;
    return classify<search>({room.data(), size}, wanted.opener, wanted.claim);
}

File* look_up(const Wanted& wanted) {
    const runtime::KeepErrno keep;
    File* file = &not_yet_added;
    // A signal handler may have interrupted this.
    if (ThreadState* const state = own_state(); state != nullptr && !std::exchange(state->is_path_in_use, true)) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        file = look_up_in<Search::finds>(state->path, wanted);
        std::atomic_signal_fence(std::memory_order_seq_cst);
        state->is_path_in_use = false;
    }
    if (file != &not_yet_added) return file;
    runtime::on_own_stack([&] {
        char room[PATH_MAX];
        file = look_up_in<Search::adds>(room, wanted);
    });
    return file;
}

void attach(int descriptor, File* file) {
    if ((file == nullptr && known_file(descriptor) == nullptr) || descriptors.make(descriptor) == nullptr) return;
    if (file != nullptr) {
        runtime::add_atomically(file->metrics->descriptors, 1);
        if (FileMetrics* share = file->kind == Kind::folder ? shares.make(descriptor) : nullptr) *share = {};
        for (int end = table.descriptors_end; end <= descriptor;)
            table.descriptors_end.compare_exchange_weak(end, descriptor + 1);
    }
    if (const File* earlier = descriptors[descriptor].exchange(file))
        runtime::add_atomically(earlier->metrics->descriptors, -1);
}

}  // namespace

FileMetrics& shared_metrics(const File& file) {
    const std::atomic_ref others(file.others);
    if (others.load(std::memory_order_acquire) == nullptr) {
        others.store(add_file_series(runtime::first_label_of(file.id), file.kind).metrics, std::memory_order_release);
    }
    return *others.load(std::memory_order_acquire);
}

Opener present_opener(bool only_reads) {
    const runtime::Thread* thread = runtime::current_thread;
    if (thread == nullptr || thread->call_frame == 0) return Opener::program;
    if (runtime::record<channel::SiteRecord>(thread->lane->now.site).role == schema::Role::file) return Opener::mpi_io;
    return only_reads ? Opener::mpi_to_read : Opener::mpi_to_write;
}

File* note_opened(int descriptor, Opener opener) {
    if (descriptor < 0 || !runtime::is_measured_process()) return nullptr;
    File* file = look_up({nullptr, descriptor, opener, first_files});
    attach(descriptor, file);
    return file;
}

File* identify(int descriptor) {
    return runtime::own_work != 0 ? nullptr : note_opened(descriptor, present_opener(false));
}

void note_duplicate(int descriptor, int copy) {
    // What a child of `vfork` writes there must not go to its parent's file, which is found again when it is next used.
    if (descriptor != copy) attach(copy, runtime::is_measured_process() ? known_file(descriptor) : nullptr);
}

void note_closed(int first, int last) {
    last = std::min(last, table.descriptors_end - 1);
    if (first < 0 || first > last || !runtime::is_measured_process()) return;
    for (int descriptor = first; descriptor <= last; descriptor++)
        if (known_file(descriptor) != nullptr) attach(descriptor, nullptr);
}

File* file_at(int folder, const char* path, Opener opener) { return look_up({path, folder, opener, no_claim}); }

FileMetrics* share_in_folder(int descriptor) { return shares.find(descriptor); }

void reconsider(int descriptor) {
    FileMetrics& share = shares[descriptor];
    if (share.read_bytes + share.written_bytes < large_bytes && share.reads + share.writes < many_calls) return;
    if (table.claimed[large_files] >= max_for[large_files] || !runtime::is_measured_process()) return;
    const File* folder = known_file(descriptor);
    File* own = look_up({nullptr, descriptor, Opener::program, large_files});
    if (folder == nullptr || own == nullptr || own->kind == Kind::folder) {
        share = {};
        return;
    }
    attach(descriptor, own);
    FileMetrics& metrics = own->owner == runtime::current_thread ? *own->metrics : shared_metrics(*own);
    share.for_each([&]<class MetricKind>(MetricKind, auto, auto, auto& sum) {
        if constexpr (MetricKind::stored <= schema::FigureKind::duration) {
            const auto same_in = [&](FileMetrics & other) -> auto& {
                const ptrdiff_t offset = reinterpret_cast<char*>(&sum) - reinterpret_cast<char*>(&share);
                return *reinterpret_cast<decltype(&sum)>(reinterpret_cast<char*>(&other) + offset);
            };
            const auto moved = std::atomic_ref(sum).exchange({});
            runtime::add_atomically(same_in(metrics), moved);
            runtime::add_atomically(same_in(*folder->metrics), -moved);
        }
    });
}

void forget_files() {
    if (table.count == 0 && table.descriptors_end == 0) return;
    for (int descriptor = 0; descriptor < table.descriptors_end; descriptor++) descriptors[descriptor] = nullptr;
    new (&table) Table{};
}

}  // namespace parscope::io
