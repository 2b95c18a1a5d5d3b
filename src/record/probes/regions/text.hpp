// The program's texts, which are known by their hashes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "record/runtime/memory.hpp"

namespace parscope::regions {

using Text = std::string_view;

inline constexpr size_t max_name_size = 500;

inline Text text_at(const char* text) { return text == nullptr ? Text() : Text(text); }

inline Text or_no_name(Text name) { return name.empty() ? "(no name)" : name; }

// A Fortran program may have added a zero for C's sake.
inline Text as_kept(Text text, size_t max_size = max_name_size) {
    return {text.data(), std::min({text.size(), text.find('\0'), max_size})};
}

// It ends in a zero, and is never freed.
inline Text copy_of(Text text) {
    char* copy = text.empty() ? nullptr : static_cast<char*>(runtime::allocate(text.size() + 1));
    return copy == nullptr ? Text() : Text(static_cast<char*>(memcpy(copy, text.data(), text.size())), text.size());
}

// Never 0.
[[gnu::always_inline]] inline uint64_t fold(uint64_t hash, uint64_t word) {
    const auto product = static_cast<__uint128_t>(word ^ 0xa0761d6478bd642f) * ((hash ^ 0xe7037ed1a0b428db) | 1);
    return ((static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product)) + hash) | uint64_t{1} << 63;
}

template <class Word>
[[gnu::always_inline]] inline uint64_t word_at(const char* bytes) {
    Word word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

// By whole words, of which the last overlaps the one before.
[[gnu::always_inline]] inline uint64_t hash_of(Text text, uint64_t hash = 0) {
    const char* const bytes = text.data();
    const size_t size = text.size();
    hash += size * 0x9e3779b97f4a7c15;
    if (size == 0) return fold(hash, 0);
    if (size < 4)
        return fold(hash, word_at<uint8_t>(bytes) << 16 | word_at<uint8_t>(bytes + size / 2) << 8 |
                              word_at<uint8_t>(bytes + size - 1));
    if (size <= 8) return fold(hash, word_at<uint32_t>(bytes) << 32 | word_at<uint32_t>(bytes + size - 4));
    for (size_t at = 0; at + 8 < size; at += 8) hash = fold(hash, word_at<uint64_t>(bytes + at));
    return fold(hash, word_at<uint64_t>(bytes + size - 8));
}

}  // namespace parscope::regions
