#include "import/otf2/archive.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "import/builder/builder.hpp"

namespace parscope::importing::otf2 {
namespace {

using Path = std::filesystem::path;

// The library does not notice that a file is cut, and reads on in whatever its buffer held.
class WholeFile {
public:
    explicit WholeFile(const Path& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        struct stat status {};
        if (!file_ || fstat(*file_, &status) != 0)
            throw system_error("cannot read " + path.string(), "An OTF2 trace is a folder: copy all of it.");
        size = S_ISREG(status.st_mode) ? status.st_size : 0;
        // An anchor file has one more byte.
        constexpr std::string_view end_marks = "\x02\x01";
        const std::string end = at(size - std::min<uint64_t>(size, 3), 3);
        if (size < 20 || !(end.ends_with(end_marks) || (path.extension() == ".otf2" && end.starts_with(end_marks))))
            throw Error(fmt::format("{} is cut short", path.string()),
                        "Copy it again. If the traced job was killed, its trace cannot be read.");
    }

    // A chunk begins with two bytes, and the numbers of its first and its last event.
    uint64_t last_event(uint64_t chunk_size) const {
        const std::string header = at((size - 1) / chunk_size * chunk_size, 18);
        uint64_t number = 0;
        memcpy(&number, &header[10], sizeof number);
        return header[1] == '\x42' ? number : __builtin_bswap64(number);
    }

    // In an anchor file they follow three texts. The library makes room for any number of them, which takes minutes.
    uint32_t properties() const {
        constexpr size_t first_text = 46;
        const std::string bytes = at(0, size + sizeof(uint32_t));
        size_t place = std::min<size_t>(first_text, size);
        for (int text = 0; text < 3; text++) place = std::min<size_t>(bytes.find('\0', place) + 1, size);
        uint32_t count = 0;
        memcpy(&count, &bytes[place], sizeof count);
        return bytes[1] == '\x42' ? count : __builtin_bswap32(count);
    }

    uint64_t size = 0;

private:
    std::string at(uint64_t offset, size_t length) const {
        std::string bytes(length, '\0');
        return pread(*file_, bytes.data(), length, static_cast<off_t>(offset)) >= 0 ? bytes : std::string(length, '\0');
    }

    Descriptor file_;
};

OTF2_Reader* open_reader(const Path& anchor, const Failures& failures) {
    constexpr uint64_t largest_anchor = 1U << 24;
    if (anchor.extension() != ".otf2")
        throw Error(fmt::format("the OTF2 library cannot open {}", anchor.string()),
                    "Give it back its name: NAME.otf2, beside NAME.def and the folder NAME.");
    const WholeFile file(anchor);
    if (file.size > largest_anchor)
        throw Error(fmt::format("{} is too large for an OTF2 anchor file", anchor.string()));
    if (file.properties() > file.size) throw Error(anchor.string() + " is damaged");
    return failures.check(OTF2_Reader_Open(anchor.c_str()));
}

}  // namespace

Archive::Archive(const Path& anchor)
    : path(anchor),
      failures(fmt::format("{} is damaged, or no trace that the OTF2 library reads", anchor.string())),
      reader_(open_reader(anchor, failures), OTF2_Reader_Close) {
    OTF2_Reader* const reader = reader_.get();
    failures.check(OTF2_Reader_SetSerialCollectiveCallbacks(reader));
    if (char* text = nullptr; OTF2_Reader_GetCreator(reader, &text) == OTF2_SUCCESS && text != nullptr) {
        creator = text;
        free(text);
    }
    if (OTF2_Reader_GetBoolProperty(reader, complete_property, &has_all_messages) != OTF2_SUCCESS)
        has_all_messages = false;
    if (OTF2_Reader_GetBoolProperty(reader, thinned_property, &lacks_regions) != OTF2_SUCCESS) lacks_regions = false;
    OTF2_FileSubstrate substrate = 0;
    OTF2_Compression compression = 0;
    failures.check(OTF2_Reader_GetFileSubstrate(reader, &substrate));
    failures.check(OTF2_Reader_GetCompression(reader, &compression));
    has_plain_files_ = substrate == OTF2_SUBSTRATE_POSIX && compression == OTF2_COMPRESSION_NONE;
    read_definitions();
    if (has_plain_files_) count_events();
    for (const auto& [id, location] : defined.locations) failures.check(OTF2_Reader_SelectLocation(reader, id));
    failures.check(OTF2_Reader_OpenDefFiles(reader));
    failures.check(OTF2_Reader_OpenEvtFiles(reader));
}

void Archive::refuse(const std::string& why) const { throw Error(fmt::format("{} {}", path.string(), why)); }

Path Archive::file_of(OTF2_LocationRef location, const char* extension) const {
    return Path(path).replace_extension() / (std::to_string(location) + extension);
}

void Archive::read_definitions() {
    constexpr uint64_t max_definitions = 1U << 25;
    constexpr uint64_t largest_definitions = uint64_t{1} << 31;
    OTF2_Reader* const reader = reader_.get();
    uint64_t count = 0;
    failures.check(OTF2_Reader_GetNumberOfGlobalDefinitions(reader, &count));
    if (count > max_definitions ||
        (has_plain_files_ && WholeFile(Path(path).replace_extension(".def")).size > largest_definitions))
        refuse(fmt::format("has too many definitions to import: at most {} in 2 GiB", max_definitions));
    OTF2_GlobalDefReader* const definitions = failures.check(OTF2_Reader_GetGlobalDefReader(reader));
    OTF2_GlobalDefReaderCallbacks* const callbacks = definition_callbacks();
    const OTF2_ErrorCode registered = OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, &defined);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    failures.check(registered);
    uint64_t read = 0;
    failures.check(OTF2_Reader_ReadGlobalDefinitions(reader, definitions, count + 1, &read));
    if (read != count) refuse("is damaged: its definitions are not as many as it says");
    failures.check(OTF2_Reader_CloseGlobalDefReader(reader, definitions));

    if (defined.ticks_a_second == 0) refuse("does not say how fast its clock ticks");
    if (std::max(defined.locations.size(), defined.ranks.size()) > RunBuilder::max_threads)
        refuse(fmt::format("has more than {} locations, which is too many to import", RunBuilder::max_threads));
    if (defined.locations.contains(OTF2_UNDEFINED_LOCATION)) refuse("is damaged: a location has no number");
    for (const auto& [id, name] : defined.attributes) {
        const auto known = std::ranges::find(attribute_kinds, defined.text(name), &AttributeKind::name);
        if (known != attribute_kinds.end())
            known_attributes[id] = static_cast<AttributeKind::Name>(known - attribute_kinds.begin());
    }
    // It does not name itself.
    is_eztrace = path.stem() == "eztrace_log" || std::ranges::any_of(defined.strings, [](const auto& entry) {
                     return entry.second == "EZTrace finalize";
                 });
    is_eztrace &= !creator.starts_with("parscope");
}

void Archive::count_events() {
    uint64_t chunk_size = 0;
    uint64_t of_definitions = 0;
    failures.check(OTF2_Reader_GetChunkSize(reader_.get(), &chunk_size, &of_definitions));
    for (const auto& [id, location] : defined.locations) {
        const WholeFile file(file_of(id, ".evt"));
        event_counts_[id] = file.last_event(std::max<uint64_t>(chunk_size, 1));
        if (event_counts_[id] > file.size) throw Error(file_of(id, ".evt").string() + " is damaged");
    }
}

std::optional<uint64_t> Archive::events_of(OTF2_LocationRef location) const {
    const uint64_t* count = find_in(event_counts_, location);
    return count != nullptr ? std::optional(*count) : std::nullopt;
}

// A location's own definitions give its clock's offsets, and the meaning of its numbers.
OTF2_EvtReader* Archive::open_events(OTF2_LocationRef location) {
    OTF2_Reader* const reader = reader_.get();
    std::error_code error;
    // Score-P's events would all be misread without them. Other writers need none.
    const bool has_own =
        !has_plain_files_ || creator.starts_with("Score-P") || exists(file_of(location, ".def"), error);
    if (has_own && !std::exchange(has_read_own_definitions_[location], true)) {
        const uint64_t limit = has_plain_files_ ? WholeFile(file_of(location, ".def")).size : UINT64_MAX;
        OTF2_DefReader* const definitions = failures.check(OTF2_Reader_GetDefReader(reader, location));
        uint64_t read = 0;
        failures.check(OTF2_Reader_ReadLocalDefinitions(reader, definitions, limit, &read));
        if (read == limit) throw Error(file_of(location, ".def").string() + " is damaged");
        failures.check(OTF2_Reader_CloseDefReader(reader, definitions));
    }
    return failures.check(OTF2_Reader_GetEvtReader(reader, location));
}

void Archive::close_events(OTF2_EvtReader* events) const { OTF2_Reader_CloseEvtReader(reader_.get(), events); }

}  // namespace parscope::importing::otf2
