#include "import/legacy/mpe_text.hpp"

#include <fmt/core.h>

#include "import/binary_file.hpp"

namespace parscope::importing {
namespace {

// Packed values are big-endian in every file.
std::optional<std::string> unpack_value(char kind, std::string_view& cargo) {
    const Fields fields{cargo, std::endian::big};
    const auto take = [&](size_t size) { return size <= cargo.size() && (cargo.remove_prefix(size), true); };
    if (kind == 'h' && take(2)) return std::to_string(static_cast<int16_t>(fields.u16(0)));
    if (kind == 'd' && take(4)) return std::to_string(fields.i32(0));
    if (kind == 'l' && take(8)) return std::to_string(static_cast<int64_t>(fields.u64(0)));
    if (kind == 'x' && take(4)) return fmt::format("{:x}", fields.u32(0));
    if (kind == 'X' && take(8)) return fmt::format("{:x}", fields.u64(0));
    if (kind == 'e' && take(4)) return fmt::format("{}", std::bit_cast<float>(fields.u32(0)));
    if (kind == 'E' && take(8)) return fmt::format("{}", fields.real(0));
    if (kind == 's' && take(2) && take(fields.u16(0))) return std::string(fields.text(2, fields.u16(0)));
    return {};
}

}  // namespace

std::string unpacked_text(std::string_view format, std::string_view cargo) {
    std::string text;
    for (size_t at = 0; (at = format.find('%')) != format.npos && at + 1 < format.size();) {
        const std::optional<std::string> value = unpack_value(format[at + 1], cargo);
        text += format.substr(0, at);
        text += value ? *value : format.substr(at, 2);
        format.remove_prefix(at + 2);
    }
    return text += format;
}

}  // namespace parscope::importing
