#include "store/format/frames.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include <bit>
#include <cstring>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "error/replace.hpp"
#include "store/format/rights.hpp"

namespace parscope::format {
namespace {

static_assert(std::endian::native == std::endian::little);

struct FileHeader {
    char name[8] = {'p', 'a', 'r', 's', 'c', 'o', 'p', 'e'};
    uint32_t version = format_version;
    uint32_t reserved = 0;
};

struct FrameHeader {
    static constexpr uint32_t usual_mark = 0x6d617266;  // "fram"
    static constexpr uint32_t largest_content = 1U << 30;

    uint32_t mark;
    FrameKind kind;
    uint32_t stored_size;
    uint32_t content_size;
    uint64_t checksum;
};

uint64_t checksum(const FrameHeader& header, const char* stored) {
    return XXH64(stored, header.stored_size, XXH64(&header, offsetof(FrameHeader, checksum), 0));
}

// A thread keeps the file that it read last, since to open one is dear on a shared file system. Once any FrameFile has
// been made, it may have the address of one that is gone.
std::atomic<uint64_t> openings;
struct LastRead {
    const FrameFile* file = nullptr;
    uint64_t openings = 0;
    Descriptor descriptor;
};

std::string read_at(int file, uint64_t offset, uint64_t size) {
    std::string bytes(size, '\0');
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(file, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
        if (got <= 0 && (got == 0 || errno != EINTR)) break;
        if (got > 0) done += got;
    }
    bytes.resize(done);
    return bytes;
}

template <class Header>
Header header_in(std::string_view bytes) {
    Header header{};
    memcpy(&header, bytes.data(), std::min(bytes.size(), sizeof header));
    return header;
}

FramePlace place_of(const FrameHeader& header, uint64_t offset) {
    return {header.kind, XXH32(&header, sizeof header, 0), offset, sizeof header + header.stored_size};
}

bool has_its_checksum(std::string_view frame) {
    const auto header = header_in<FrameHeader>(frame);
    return frame.size() == sizeof header + header.stored_size && header.content_size <= FrameHeader::largest_content &&
           header.checksum == checksum(header, frame.data() + sizeof header);
}

void check_header(const std::filesystem::path& path, std::string_view bytes) {
    const FileHeader usual;
    const auto header = header_in<FileHeader>(bytes);  // one that is cut short is still being written
    if (memcmp(header.name, usual.name, sizeof usual.name) != 0)
        throw Error(fmt::format("{} was not written by parscope, or is damaged", path.string()));
    if (header.version > format_version)
        throw Error(fmt::format("{} has format version {}, and this parscope reads up to version {}", path.string(),
                                header.version, format_version),
                    "Use a newer parscope.");
}

}  // namespace

std::string file_header() {
    const FileHeader header;
    return {reinterpret_cast<const char*>(&header), sizeof header};
}

std::string make_frame(FrameKind kind, std::string_view content) {
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    std::string frame(sizeof(FrameHeader) + ZSTD_compressBound(content.size()), '\0');
    char* const stored = frame.data() + sizeof(FrameHeader);
    const size_t size =
        ZSTD_compressCCtx(context.get(), stored, frame.size() - sizeof(FrameHeader), content.data(), content.size(),
                          kind == FrameKind::events || kind == FrameKind::spans ? 1 : 3);
    if (ZSTD_isError(size) != 0 || content.size() > FrameHeader::largest_content)
        throw Error(fmt::format("cannot compress a frame of {} bytes", content.size()));
    FrameHeader header{FrameHeader::usual_mark, kind, static_cast<uint32_t>(size),
                       static_cast<uint32_t>(content.size()), 0};
    header.checksum = checksum(header, stored);
    memcpy(frame.data(), &header, sizeof header);
    frame.resize(sizeof header + size);
    return frame;
}

void Chain::add(std::string_view frames) {
    for (uint64_t offset = 0; offset < frames.size();) {
        const FramePlace place = place_of(header_in<FrameHeader>(frames.substr(offset)), offset);
        add(place);
        offset += place.size;
    }
}

std::shared_ptr<const FrameFile> FrameFile::open(const std::filesystem::path& path, bool may_be_replaced) {
    const Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!descriptor && (errno == ENOENT || errno == ENOTDIR || errno == ESTALE)) return nullptr;
    struct stat status {};
    if (!descriptor || fstat(*descriptor, &status) != 0) throw system_error("cannot read " + path.string());
    auto file = std::make_shared<FrameFile>();
    file->path_ = path;
    auto size = static_cast<uint64_t>(status.st_size);
    if (may_be_replaced) size = file->whole_.emplace(read_at(*descriptor, 0, size)).size();
    openings++;
    // A node of a hundred ranks has hundreds of small frames in a row.
    std::string window;
    uint64_t window_start = 0;
    const auto part = [&](uint64_t offset, size_t length) {
        constexpr uint64_t page = 4096;
        if (file->whole_) return file->whole_->substr(offset, length);
        if (offset + length > window_start + window.size()) window = read_at(*descriptor, window_start = offset, page);
        return window.substr(offset - window_start, length);
    };
    check_header(path, part(0, sizeof(FileHeader)));
    for (uint64_t offset = sizeof(FileHeader); offset + sizeof(FrameHeader) <= size;) {
        const auto header = header_in<FrameHeader>(part(offset, sizeof(FrameHeader)));
        const FramePlace place = place_of(header, offset);
        file->ends_in_damage_ = header.mark != FrameHeader::usual_mark;
        if (file->ends_in_damage_ || offset + place.size > size) break;
        file->frames_.push_back(place);
        offset += place.size;
    }
    file->frames_.shrink_to_fit();
    return file;
}

std::string FrameFile::stored(const FramePlace& place) const {
    if (whole_) return whole_->substr(place.offset, place.size);
    thread_local LastRead last;
    if (const uint64_t now = openings; last.file != this || last.openings != now || !last.descriptor)
        last = {this, now, Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC))};
    if (!last.descriptor) throw system_error("cannot read " + path_.string());
    return read_at(*last.descriptor, place.offset, place.size);
}

std::optional<std::string> FrameFile::content(const FramePlace& place) const {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    const std::string frame = stored(place);
    const auto header = header_in<FrameHeader>(frame);
    if (has_its_checksum(frame)) {
        std::string content(header.content_size, '\0');
        if (ZSTD_decompressDCtx(context.get(), content.data(), content.size(), frame.data() + sizeof header,
                                header.stored_size) == content.size())
            return content;
    }
    has_shown_damage_ = true;
    return std::nullopt;
}

bool FrameFile::is_whole(const FramePlace& place) const { return has_its_checksum(stored(place)); }

bool replace_file(const std::filesystem::path& path, std::string_view bytes) {
    return replace_atomically(path, bytes, run_file_mode);
}

}  // namespace parscope::format
