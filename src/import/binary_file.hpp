// Reads a file of binary records from front to back, in either byte order. Reading past its end is an Error.
#pragma once

#include <bit>
#include <cstring>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "import/importer.hpp"

namespace parscope::importing {

// Some bytes of a file, whose fields are asked for by their offsets.
struct Fields {
    std::string_view bytes;
    std::endian order = std::endian::big;

    uint16_t u16(size_t at) const { return is_native() ? load<uint16_t>(at) : __builtin_bswap16(load<uint16_t>(at)); }
    uint32_t u32(size_t at) const { return is_native() ? load<uint32_t>(at) : __builtin_bswap32(load<uint32_t>(at)); }
    uint64_t u64(size_t at) const { return is_native() ? load<uint64_t>(at) : __builtin_bswap64(load<uint64_t>(at)); }
    int32_t i32(size_t at) const { return static_cast<int32_t>(u32(at)); }
    double real(size_t at) const { return std::bit_cast<double>(u64(at)); }

    // Up to the first zero byte.
    std::string_view text(size_t at, size_t size) const {
        const std::string_view field = bytes.substr(at, size);
        return field.substr(0, field.find('\0'));
    }

private:
    bool is_native() const { return order == std::endian::native; }

    template <class Number>
    Number load(size_t at) const {
        Number number;
        std::memcpy(&number, bytes.data() + at, sizeof number);
        return number;
    }
};

class BinaryFile {
public:
    static constexpr size_t max_piece = 1 << 16;

    // `remedy_if_cut` says how a file of this kind comes to lack its end.
    BinaryFile(const Input& input, std::endian order, std::string remedy_if_cut = {});

    // They last until the next call. `size` is at most `max_piece`.
    Fields take(size_t size) {
        if (size > filled_ - used_) [[unlikely]]
            refill(size);
        used_ += size;
        return {{buffer_.data() + used_ - size, size}, order_};
    }

    void seek(uint64_t offset);
    uint64_t offset() const { return start_ + used_; }
    uint64_t left() const { return size_ - offset(); }
    void set_order(std::endian order) { order_ = order; }

    // Throws unless that many more bytes are there.
    void need(uint64_t size) const;

    // `what` is wrong just before the present offset.
    Error damaged(std::string_view what) const;

private:
    void refill(size_t size);
    Error cut() const;

    std::string name_;
    std::string remedy_if_cut_;
    std::endian order_;
    uint64_t size_;
    Descriptor descriptor_;
    std::string buffer_;
    uint64_t start_ = 0;  // of the buffer, in the file
    size_t used_ = 0;
    size_t filled_ = 0;
};

// Throws if `input` has more than `limit` bytes, which is a whole number of MiB.
void refuse_oversized(const Input& input, uint64_t limit, std::string_view kind);

}  // namespace parscope::importing
