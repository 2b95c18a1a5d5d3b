// A cursor over DWARF's encodings that never leaves its range. Past the end it reads zeros, and has failed.
#pragma once

#include <cstdint>
#include <cstring>

namespace parscope::runtime {

// Memory that is known to be readable.
struct Range {
    uintptr_t low = 0;
    uintptr_t high = 0;

    bool holds(uintptr_t address) const { return address - low < high - low; }
};

class Bytes {
public:
    Bytes() = default;
    Bytes(uintptr_t start, Range range) {
        if (!range.holds(start)) return;
        at_ = start;
        end_ = range.high;
        failed_ = false;
    }

    uintptr_t at() const { return at_; }
    uintptr_t left() const { return end_ - at_; }
    bool failed() const { return failed_; }

    // The next `size` bytes, as a cursor of their own.
    Bytes take(uint64_t size) {
        if (size > left()) fail();
        Bytes part = *this;
        if (!failed_) part.end_ = at_ += size;
        return part;
    }

    template <class Number>
    Number fixed() {
        Number number = 0;
        if (left() < sizeof number) return fail();
        memcpy(&number, reinterpret_cast<const void*>(at_), sizeof number);
        at_ += sizeof number;
        return number;
    }

    uint8_t byte() { return fixed<uint8_t>(); }
    uint64_t unsigned_number() { return variable(false); }
    int64_t signed_number() { return static_cast<int64_t>(variable(true)); }

    // In one of the DW_EH_PE encodings. An indirect one is not followed.
    uintptr_t pointer(uint8_t encoding) {
        constexpr uint8_t base_bits = 0x70;
        constexpr uint8_t relative_to_itself = 0x10;
        const uintptr_t base = (encoding & base_bits) == relative_to_itself ? at_ : 0;
        if ((encoding & base_bits) > relative_to_itself) return fail();
        switch (encoding & 0x0f) {
            case 0x00:
            case 0x04:
            case 0x0c: return base + fixed<uint64_t>();
            case 0x01: return base + unsigned_number();
            case 0x02: return base + fixed<uint16_t>();
            case 0x03: return base + fixed<uint32_t>();
            case 0x09: return base + signed_number();
            case 0x0a: return base + fixed<int16_t>();
            case 0x0b: return base + fixed<int32_t>();
            default: return fail();
        }
    }

private:
    uint8_t fail() {
        failed_ = true;
        at_ = end_;
        return 0;
    }

    uint64_t variable(bool is_signed) {
        uint64_t number = 0;
        for (int shift = 0; shift < 64; shift += 7) {
            const uint8_t part = byte();
            number |= uint64_t{part & 0x7fU} << shift;
            if ((part & 0x80) != 0) continue;
            return is_signed && (part & 0x40) != 0 && shift < 57 ? number | ~uint64_t{0} << (shift + 7) : number;
        }
        return fail();
    }

    uintptr_t at_ = 0;
    uintptr_t end_ = 0;
    bool failed_ = true;
};

}  // namespace parscope::runtime
