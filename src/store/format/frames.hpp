// Every file of a run is a header and a sequence of checksummed, compressed frames.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parscope::format {

inline constexpr uint32_t format_version = 1;

enum class FrameKind : uint32_t { job = 1, job_end, update, events, samples, tail, stacks, spans };

std::string file_header();
std::string make_frame(FrameKind kind, std::string_view content);

// Where a frame lies, its header included.
struct FramePlace {
    FrameKind kind{};
    uint32_t header_hash = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
};

// Sums up a node's frames so far. Each Update repeats it, which shows when a whole frame is lost, doubled or moved.
struct Chain {
    uint32_t value = 0;

    void add(const FramePlace& place) { value = 31 * value + place.header_hash; }
    void add(std::string_view frames);
};

// A file of frames. It keeps no descriptor, since a run has a file for each of any number of nodes.
class FrameFile {
public:
    // Null if there is no such file. A file that may be replaced is read whole, at once.
    // Throws if it is unreadable, not parscope's, or of a later version.
    static std::shared_ptr<const FrameFile> open(const std::filesystem::path& path, bool may_be_replaced);

    // Those that lie whole in the file. Nothing is checked but their headers.
    const std::vector<FramePlace>& frames() const { return frames_; }

    // Whether something other than an unfinished frame follows them.
    bool ends_in_damage() const { return ends_in_damage_; }

    // Nothing if it is damaged.
    std::optional<std::string> content(const FramePlace& place) const;
    std::string stored(const FramePlace& place) const;

    // By its checksum, without decompressing it.
    bool is_whole(const FramePlace& place) const;

    // Whether `content` has met a damaged frame.
    bool has_shown_damage() const { return has_shown_damage_; }

private:
    std::filesystem::path path_;
    std::optional<std::string> whole_;
    std::vector<FramePlace> frames_;
    bool ends_in_damage_ = false;
    mutable std::atomic<bool> has_shown_damage_ = false;
};

// Returns false, with `errno` set, on failure.
bool replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace parscope::format
