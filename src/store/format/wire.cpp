#include "store/format/wire.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "store/format/messages.hpp"

namespace parscope::format {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

template <class T>
concept Number = Whole<T>;

template <class T>
constexpr bool is_signed = std::is_signed_v<typename Underlying<T>::type>;

template <class T>
concept Message = requires(T message) {
    message.fields();
};

template <class T>
void write_one(pbf_writer& out, uint32_t tag, const T& value) {
    if constexpr (Message<T>) {
        out.add_message(tag, encode(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
        out.add_bytes(tag, value);
    } else if constexpr (std::is_same_v<T, double>) {
        out.add_double(tag, value);
    } else if constexpr (is_signed<T>) {
        out.add_sint64(tag, value);
    } else {
        out.add_uint64(tag, static_cast<uint64_t>(value));
    }
}

template <class T>
void write(pbf_writer& out, uint32_t tag, const T& value) {
    if constexpr (!Message<T>)
        if (value == T()) return;
    write_one(out, tag, value);
}

template <class T>
void write(pbf_writer& out, uint32_t tag, const std::optional<T>& value) {
    if (value) write_one(out, tag, *value);
}

template <class T>
void write(pbf_writer& out, uint32_t tag, const std::vector<T>& values) {
    if constexpr (Number<T>) {
        out.add_packed_uint64(tag, values.begin(), values.end());
    } else {
        for (const T& value : values) write_one(out, tag, value);
    }
}

void expect(const pbf_reader& in, pbf_wire_type type) {
    if (in.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
}

template <Message M>
void read_fields(pbf_reader in, M& message);

template <class T>
void read(pbf_reader& in, T& value) {
    if constexpr (Number<T>) {
        expect(in, pbf_wire_type::varint);
        value = is_signed<T> ? static_cast<T>(in.get_sint64()) : static_cast<T>(in.get_uint64());
    } else if constexpr (std::is_same_v<T, double>) {
        expect(in, pbf_wire_type::fixed64);
        value = in.get_double();
    } else if constexpr (Message<T>) {
        expect(in, pbf_wire_type::length_delimited);
        read_fields(in.get_message(), value);
    } else {
        expect(in, pbf_wire_type::length_delimited);
        value = in.get_bytes();
    }
}

template <class T>
void read(pbf_reader& in, std::optional<T>& value) {
    read(in, value.emplace());
}

template <class T>
void read(pbf_reader& in, std::vector<T>& values) {
    if constexpr (Number<T>) {
        expect(in, pbf_wire_type::length_delimited);
        for (const uint64_t value : in.get_packed_uint64()) values.push_back(static_cast<T>(value));
    } else {
        read(in, values.emplace_back());
    }
}

template <Message M>
void read_fields(pbf_reader in, M& message) {
    while (in.next()) {
        const uint32_t wanted = in.tag();
        uint32_t tag = 0;
        const auto read_if_next = [&](auto& field) { return ++tag == wanted && (read(in, field), true); };
        if (!std::apply([&](auto&... field) { return (read_if_next(field) || ...); }, message.fields())) in.skip();
    }
}

}  // namespace

template <class M>
std::string encode(const M& message) {
    std::string bytes;
    pbf_writer out(bytes);
    uint32_t tag = 0;
    std::apply([&](const auto&... field) { (write(out, ++tag, field), ...); }, message.fields());
    return bytes;
}

template <class M>
bool decode(std::string_view bytes, M& message) {
    try {
        read_fields(pbf_reader(bytes.data(), bytes.size()), message);
        return true;
    } catch (const protozero::exception&) {
        return false;
    }
}

#define PARSCOPE_MESSAGE(M)                \
    template std::string encode(const M&); \
    template bool decode(std::string_view, std::add_lvalue_reference_t<M>);
PARSCOPE_MESSAGE(Job)
PARSCOPE_MESSAGE(JobEnd)
PARSCOPE_MESSAGE(Update)
PARSCOPE_MESSAGE(Process)
PARSCOPE_MESSAGE(Thread)
PARSCOPE_MESSAGE(Tail)
PARSCOPE_MESSAGE(Stacks)

}  // namespace parscope::format
