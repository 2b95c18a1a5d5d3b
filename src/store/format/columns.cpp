#include "store/format/columns.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace parscope::format {

size_t ColumnReader::read(std::span<uint64_t> numbers) {
    constexpr size_t group = 8;
    constexpr size_t longest = 10;
    ColumnReader own = *this;  // which stays in registers
    size_t done = 0;
    // Most numbers take one byte, and nearly all others two.
    while (done + group <= numbers.size() && own.bytes_left() >= group * longest) {
        std::array<uint8_t, group> bytes;
        memcpy(bytes.data(), own.next_, group);
        if ((std::bit_cast<uint64_t>(bytes) & 0x8080808080808080) == 0) {
#pragma GCC unroll 8
            for (size_t i = 0; i < group; i++) numbers[done + i] = static_cast<uint8_t>(own.next_[i]);
            own.next_ += group;
            done += group;
            continue;
        }
        for (const size_t end = done + group; done < end;) {
            const uint64_t first = static_cast<uint8_t>(own.next_[0]);
            const uint64_t second = static_cast<uint8_t>(own.next_[1]);
            if ((first & second) >= 0x80) [[unlikely]] {
                numbers[done++] = own.next();
                break;
            }
            numbers[done++] = (first & 0x7f) | (second << 7 & (0 - (first >> 7)));
            own.next_ += 1 + (first >> 7);
        }
    }
    while (done < numbers.size() && !own.at_end()) numbers[done++] = own.next();
    std::ranges::fill(numbers.subspan(done), 0);
    *this = own;
    return done;
}

std::string join_columns(std::span<const ColumnWriter> columns) {
    std::string message;
    protozero::pbf_writer out(message);
    uint32_t tag = 1;
    for (const ColumnWriter& column : columns) {
        if (!column.bytes().empty()) out.add_bytes(tag, column.bytes().data(), column.bytes().size());
        tag++;
    }
    return message;
}

void split_columns(std::string_view message, std::span<ColumnReader> columns) {
    std::ranges::fill(columns, ColumnReader());
    try {
        for (protozero::pbf_reader in(message.data(), message.size()); in.next();) {
            if (in.tag() > columns.size() || in.wire_type() != protozero::pbf_wire_type::length_delimited) {
                in.skip();
                continue;
            }
            ColumnReader& column = columns[in.tag() - 1];  // reading the field may clear its tag
            const protozero::data_view bytes = in.get_view();
            column = ColumnReader({bytes.data(), bytes.size()});
        }
    } catch (const protozero::exception&) {
        std::ranges::fill(columns, ColumnReader());
    }
}

}  // namespace parscope::format
