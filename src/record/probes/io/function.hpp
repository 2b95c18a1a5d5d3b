// The table of file functions. Each of their arguments takes one register, so they travel as words, untouched.
#pragma once

#include <array>
#include <cstdint>

#include "record/runtime/next.hpp"
#include "schema/io.hpp"

namespace parscope::io {

using Word = uintptr_t;
using Arguments = std::array<Word, 6>;

// The upper half of a word that holds an `int` is undefined.
constexpr int as_int(Word word) { return static_cast<int>(word); }

using Operation = schema::File::Span;

enum class Id : uint8_t {
#define PARSCOPE_IO(name, ...) name##_id,
#include "record/probes/io/functions.def"
#undef PARSCOPE_IO
    count
};

struct Function {
    static constexpr uint8_t none = UINT8_MAX;

    Id id;
    Operation what = Operation::metadata;
    uint8_t descriptor = 0;
    uint8_t offset = none;
    uint8_t size = none;
    uint8_t folder = none;  // the descriptor that a relative path starts from
    uint8_t path = none;
    uint8_t flags = none;
    uint8_t target = none;
    bool is_counted_by_kernel = true;
};

// The definitions that the program would have called.
using Definition = runtime::WordFunction;
[[gnu::visibility("hidden")]] extern constinit Definition definitions[static_cast<size_t>(Id::count)];

[[gnu::always_inline]] inline Word call(Id id, const Arguments& words) {
    return definitions[static_cast<size_t>(id)](words[0], words[1], words[2], words[3], words[4], words[5]);
}

void prepare_definitions();

namespace behaviour {
using Behaviour = Word(const Function& function, const Arguments& arguments);

// transfers.cpp
Behaviour copy, on_descriptor, lock, control, jump;
// opening.cpp
Behaviour open, open_stream, close, close_folder, close_many, duplicate, make_other, accept, on_path;
// asynchronous.cpp
Behaviour submit, submit_list, ask_about, suspend;
}  // namespace behaviour

}  // namespace parscope::io
