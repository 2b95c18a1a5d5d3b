#include "import/binary_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace parscope::importing {

BinaryFile::BinaryFile(const Input& input, std::endian order, std::string remedy_if_cut)
    : name_(input.path.string()),
      remedy_if_cut_(std::move(remedy_if_cut)),
      order_(order),
      size_(input.size),
      descriptor_(open(name_.c_str(), O_RDONLY | O_CLOEXEC)),
      buffer_(std::min<uint64_t>(size_, 4 * max_piece), '\0') {
    if (!descriptor_) throw system_error("cannot read " + name_);
}

void BinaryFile::seek(uint64_t offset) {
    if (offset > size_) throw cut();
    if (offset >= start_ && offset - start_ <= filled_) {
        used_ = offset - start_;
    } else {
        start_ = offset;
        used_ = filled_ = 0;
    }
}

void BinaryFile::need(uint64_t size) const {
    if (size > left()) throw cut();
}

void BinaryFile::refill(size_t size) {
    need(size);
    start_ = offset();
    used_ = filled_ = 0;
    const size_t wanted = std::min<uint64_t>(buffer_.size(), left());
    while (filled_ < size) {
        const ssize_t got =
            pread(*descriptor_, buffer_.data() + filled_, wanted - filled_, static_cast<off_t>(start_ + filled_));
        if (got == 0) throw cut();
        if (got < 0 && errno != EINTR) throw system_error("cannot read " + name_);
        filled_ += std::max<ssize_t>(got, 0);
    }
}

Error BinaryFile::cut() const {
    return Error(fmt::format("{} is cut short: more should follow its {} bytes", name_, size_), remedy_if_cut_);
}

Error BinaryFile::damaged(std::string_view what) const {
    return Error(fmt::format("{} is damaged near byte {}: {}", name_, offset(), what));
}

void refuse_oversized(const Input& input, uint64_t limit, std::string_view kind) {
    if (input.size > limit)
        throw Error(fmt::format("{} is too large: it has {} bytes, and {} may have {} MiB", input.path.string(),
                                input.size, kind, limit >> 20));
}

}  // namespace parscope::importing
