#include "import/legacy/lam_datatypes.hpp"

#include <array>

namespace parscope::importing {
namespace {

using DatatypeSize = std::optional<uint64_t>;

// The trace does not say how wide `long` and `long double` were. These are the sizes of 64-bit Linux.
DatatypeSize size_of_basic(int32_t label) {
    constexpr int none = -1;
    constexpr std::array sizes{
        none, none, none, none, none, none,     // the derived ones
        1,    1,    1,    2,    2,    4,    4,  // byte, and signed and unsigned char, short and int
        4,    8,    8,    4,    8,    8,        // logical, two longs, float, double, complex
        0,    0,    1,    8,    none, none,     // two bounds, packed, 2int
        8,    12,   12,   6,    16,   20,       // pairs of float, double, long and short; long double and its pair
        4,    1,    2,    4,    8,    1,        // integer, those of 1 to 8 bytes, character
        4,    4,    8,    16,   8,    16,       // real, those of 4 to 16 bytes, double precision, double complex
        8,    8,    16,   8,    8,    4,        // Fortran's pairs, two long longs, wchar_t
        8,    16,   32,   1};                   // C++'s complex types and bool
    if (label < 0 || label >= std::ssize(sizes) || sizes[label] == none) return {};
    return sizes[label];
}

// Nothing if it is beyond what a machine holds.
DatatypeSize times(DatatypeSize size, uint64_t count) {
    uint64_t product = 0;
    if (!size || __builtin_mul_overflow(*size, count, &product) || product >> 48 != 0) return {};
    return product;
}

DatatypeSize read_nested_type(BinaryFile& file, int depth) {
    enum Form { contiguous, vector, hvector, indexed, hindexed, structure };
    constexpr int deepest = 256;
    if (depth > deepest) throw file.damaged("a datatype has more than 256 others inside each other");
    const Fields head = file.take(8);
    const int32_t form = head.i32(0);
    const uint32_t count = head.u32(4);
    const auto next_length = [&] { return file.take(8).u32(4); };
    uint64_t elements = 0;
    switch (form) {
        case contiguous: elements = count; break;
        case vector:
        case hvector: elements = uint64_t{count} * next_length(); break;
        case indexed:
        case hindexed:
            for (uint32_t block = 0; block < count; block++) elements += next_length();
            break;
        case structure: {
            DatatypeSize sum = 0;
            for (uint32_t field = 0; field < count; field++) {
                const uint32_t length = next_length();
                const DatatypeSize size = times(read_nested_type(file, depth + 1), length);
                sum = sum && size ? times(*sum + *size, 1) : std::nullopt;
            }
            return sum;
        }
        default: return size_of_basic(form);
    }
    return times(read_nested_type(file, depth + 1), elements);
}

}  // namespace

std::optional<uint64_t> read_lam_datatype(BinaryFile& file) { return read_nested_type(file, 0); }

std::optional<uint64_t> bytes_of(const LamProcess& process, const LamRecord& record) {
    if (record.count <= 0) return record.count == 0 ? DatatypeSize(0) : std::nullopt;
    const auto derived = process.sizes_of_datatypes.find(record.datatype);
    return times(derived != process.sizes_of_datatypes.end() ? derived->second : size_of_basic(record.datatype),
                 record.count);
}

}  // namespace parscope::importing
