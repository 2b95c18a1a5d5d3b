#include "record/probes/mpi/hints.hpp"

#include <algorithm>
#include <cstdio>

#include "record/channel/hash.hpp"
#include "record/probes/mpi/world.hpp"
#include "record/runtime/series.hpp"
#include "schema/io.hpp"

namespace parscope::mpi {
namespace {

constexpr uint32_t max_series = 200;
constexpr uint32_t max_askings = 2000;  // each takes tens of microseconds

struct OpenFile {
    const char* path;  // in the memory shared with the collector
    bool is_spent() const { return path == nullptr; }
};
constinit runtime::FlatMap<OpenFile> open_files;
constinit runtime::FlatMap<runtime::RecordId> noted;  // by path and hints
constinit std::atomic<uint32_t> askings{0};

struct Text {
    char key[256];  // above every MPI's MPI_MAX_INFO_KEY
    char value[256];
    char lines[channel::max_text_size];
};

// Some MPIs give back whatever the program set, and that may be a password for a storage service.
bool is_known_hint(std::string_view key) {
    constexpr std::string_view beginnings[] = {
        "romio_",       "cb_",      "ind_",    "striping_",    "stripe_",        "direct_",   "collective_buffering",
        "access_style", "chunked",  "nb_proc", "num_io_nodes", "start_iodevice", "file_perm", "mpi_memory_alloc_kinds",
        "mpi_assert_",  "cray_cb_", "nc_",     "ompio_",       "fcoll_"};
    return std::ranges::any_of(beginnings, [&](std::string_view beginning) { return key.starts_with(beginning); });
}

// One line for each: the key, a tab and the value.
void ask_for_hints(Word file, Text& text) {
    Word info = ask_for_handle(Id::MPI_File_get_info, file);
    int keys = 0;
    if (info == 0 || !ask(Id::MPI_Info_get_nkeys, info, &keys)) return;
    size_t size = 0;
    for (int i = 0, found = 0; i < keys; i++) {
        if (!ask(Id::MPI_Info_get_nthkey, info, i, text.key) ||
            !ask(Id::MPI_Info_get, info, text.key, sizeof text.value - 1, text.value, &found) || found == 0 ||
            size + strlen(text.key) + strlen(text.value) + 3 >= sizeof text.lines)
            continue;
        size += snprintf(text.lines + size, sizeof text.lines - size, "%s\t%s\n", text.key,
                         is_known_hint(text.key) ? text.value : "?");
    }
    ask(Id::MPI_Info_free, &info);
}

// Returns where the path is kept, or null.
const char* add_hints(Word file, const char* path) {
    Text* text = askings++ < max_askings ? runtime::make<Text>() : nullptr;
    if (text == nullptr) return nullptr;
    ask_for_hints(file, *text);
    runtime::RecordId id = 0;
    {
        const WorldLock lock;
        const uint64_t key = channel::mix_text(channel::mix_text(runtime::shared.generation, path), text->lines);
        runtime::RecordId* known = noted.size() < max_series ? noted.insert(key) : noted.find(key);
        if (known != nullptr && *known == 0)
            *known = runtime::add_series<schema::Hints>({.labels = {.path = path, .hints = text->lines}}).id;
        if (known != nullptr) id = *known;
    }
    runtime::release(text, sizeof *text);
    if (id == 0) return nullptr;
    runtime::series_of<schema::Hints>(id)->noted = runtime::ticks();
    return runtime::first_label_of(id);
}

}  // namespace

void note_hints(uint64_t identity, Word file, const char* path) {
    const char* kept = add_hints(file, path);
    const WorldLock lock;
    if (OpenFile* known = kept == nullptr ? nullptr : open_files.insert(identity)) known->path = kept;
}

void note_last_hints(uint64_t identity, Word file) {
    const char* path = nullptr;
    {
        const WorldLock lock;
        if (OpenFile* known = open_files.find(identity)) std::swap(path, known->path);
    }
    if (path != nullptr) add_hints(file, path);
}

}  // namespace parscope::mpi
