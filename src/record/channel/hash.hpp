// Hashes that every process computes alike, for identities that they must agree on without talking.
#pragma once

#include <cstdint>

namespace parscope::channel {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ (hash >> 29)) * 0xff51afd7ed558ccd + value + 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 32)) * 0xc4ceb9fe1a85ec53;
    return hash ^ (hash >> 31);
}

constexpr uint64_t mix_text(uint64_t hash, const char* text) {
    for (; text != nullptr && *text != '\0'; text++) hash = mix(hash, static_cast<unsigned char>(*text));
    return mix(hash, 0);
}

}  // namespace parscope::channel
