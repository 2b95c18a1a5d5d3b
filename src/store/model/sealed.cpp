#include "store/model/sealed.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <fstream>

#include "error/error.hpp"

namespace parscope::model {
namespace {

// Such files are no part of the run's format.
constexpr auto results_kind = static_cast<format::FrameKind>(1000);

class Digest {
public:
    template <class... Numbers>
    void add(Numbers... numbers) {
        ((sum_ = (sum_ ^ sum_ >> 31 ^ static_cast<uint64_t>(numbers)) * 0x9e3779b97f4a7c15 + 1), ...);
    }

    void add_text(std::string_view text) {
        for (const char letter : text) add(static_cast<unsigned char>(letter));
        add(text.size());
    }

    std::string text() const { return fmt::format("{:016x}", sum_); }

private:
    uint64_t sum_ = 0;
};

// Each frame has a checksum, and this shows one that is lost or moved.
std::string heading(std::string_view seal, std::string_view content) {
    Digest digest;
    digest.add_text(content);
    return fmt::format("{}\n{}", seal, digest.text());
}

}  // namespace

std::string fingerprint_of(const Run& run) {
    Digest digest;
    const Code& code = run.code;
    digest.add_text(run.job.key);
    digest.add(run.job.started_ns, run.end.has_value(), run.damaged_files, run.unnamed_locations, code.locations.size(),
               code.stacks.size(), code.sites.size(), code.functions.size(), code.files.size());
    for (const uint32_t binary : run.named_later) digest.add(binary);
    for (const Segment& segment : run.segments) {
        digest.add_text(segment.node.name);
        digest.add(segment.snapshots.size(), segment.last_snapshot, segment.range.from, segment.range.to);
    }
    for (const Process& process : run.processes) {
        digest.add(process.facts.pid, process.facts.started_ns, process.facts.ended_ns, process.rank.value_or(-1));
        for (const auto& [number, thread] : process.threads)
            for (const auto* blocks : {&thread.events, &thread.samples, &thread.spans})
                for (const StoredBlock& block : *blocks)
                    digest.add(number, block.frame.place.header_hash, block.count, block.range.from, block.range.to);
    }
    return digest.text();
}

std::string file_times_of(const Run& run) {
    Digest digest;
    std::error_code error;
    for (const format::Path& log : format::node_logs(run.path))
        digest.add(last_write_time(log, error).time_since_epoch().count());
    return digest.text();
}

RunFiles::RunFiles(format::Path run) : run_(std::move(run)) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(run_, error), end; !error && entry != end; entry.increment(error)) {
        std::string name = entry->path().filename();
        const bool is_summary = name == summary_name || (name.starts_with(summary_name) && name.ends_with(".new"));
        struct stat status {};
        if (!name.starts_with('.') && !is_summary && stat(entry->path().c_str(), &status) == 0 &&
            S_ISREG(status.st_mode))
            files_.push_back({std::move(name), static_cast<uint64_t>(status.st_size),
                              status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
    }
    std::ranges::sort(files_, {}, &File::name);
}

std::string RunFiles::stamp() const {
    Digest digest;
    for (const File& file : files_) {
        digest.add_text(file.name);
        digest.add(file.bytes, file.modified_ns);
    }
    return digest.text();
}

std::string RunFiles::checksum() const {
    constexpr uint64_t part_bytes = 1U << 18;
    Digest digest;
    std::string part;
    for (const File& file : files_) {
        digest.add_text(file.name);
        std::ifstream in(run_ / file.name, std::ios::binary);
        for (uint64_t left = file.bytes; left > 0; left -= part.size()) {
            part.resize(std::min(left, part_bytes));
            if (!in.read(part.data(), std::ssize(part))) return {};
            digest.add(XXH64(part.data(), part.size(), 0));
        }
    }
    return digest.text();
}

uint64_t RunFiles::bytes() const {
    uint64_t sum = 0;
    for (const File& file : files_) sum += file.bytes;
    return sum;
}

bool write_sealed(const format::Path& path, std::string_view seal, std::string_view content) {
    constexpr size_t frame_bytes = 1U << 24;
    std::string bytes = format::file_header() + format::make_frame(results_kind, heading(seal, content));
    for (size_t done = 0; done < content.size(); done += frame_bytes)
        bytes += format::make_frame(results_kind, content.substr(done, frame_bytes));
    return format::replace_file(path, bytes);
}

std::optional<std::string> read_sealed(const format::Path& path, std::string_view seal, Seal given) {
    try {
        const auto file = format::FrameFile::open(path, false);
        if (!file || file->frames().empty()) return std::nullopt;
        const std::optional<std::string> first = file->content(file->frames().front());
        if (!first) return std::nullopt;
        const std::string_view its_seal = std::string_view(*first).substr(0, first->rfind('\n'));
        if (given == Seal::whole ? its_seal != seal : !its_seal.starts_with(seal)) return std::nullopt;
        std::string content;
        for (const format::FramePlace& place : std::span(file->frames()).subspan(1)) {
            const std::optional<std::string> part = file->content(place);
            if (!part) return std::nullopt;
            content += *part;
        }
        if (*first != heading(its_seal, content)) return std::nullopt;
        return content;
    } catch (const Error&) {
        return std::nullopt;  // it cannot be read, or is not parscope's
    }
}

}  // namespace parscope::model
