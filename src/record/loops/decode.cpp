#include "record/loops/decode.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "record/loops/decoders.hpp"

namespace parscope::loops {
namespace {

// A case may lie outside the function, in its cold part. If most do, this was no table.
void follow(const JumpTable& table, const ReadBytes& read, std::vector<Instruction>& instructions) {
    constexpr uint64_t max_entries = 512;
    const size_t width = table.entry_bytes;
    const uint64_t sign = table.is_signed ? uint64_t{1} << (8 * width - 1) : 0;
    const std::string bytes = read(table.address, width * std::min(table.entries.value_or(max_entries), max_entries));
    std::vector<uint64_t> targets;
    for (size_t at = 0; at + width <= bytes.size(); at += width) {
        uint64_t entry = 0;
        std::memcpy(&entry, &bytes[at], width);
        const uint64_t target = table.origin + table.scale * ((entry ^ sign) - sign);
        if (std::ranges::binary_search(instructions, target, {}, &Instruction::address)) {
            targets.push_back(target);
        } else if (!table.entries) {
            break;
        }
    }
    std::vector<uint64_t>& known = instructions[table.jump].targets;
    if (known.empty() && (!table.entries || 2 * targets.size() * width >= bytes.size())) known = std::move(targets);
}

}  // namespace

bool can_decode(int machine) {
#ifdef PARSCOPE_HAS_ZYDIS
    if (machine == EM_X86_64) return true;
#endif
    return machine == EM_AARCH64;
}

std::vector<Instruction> decode(Processor processor, uint64_t start, uint64_t end, const ReadBytes& read) {
    constexpr size_t max_tables = 256;
    const std::string bytes = read(start, end - start);
    DecodedCode code;
    if (processor.machine == EM_AARCH64) code = aarch64::decode(bytes, start, processor.sve_bits);
#ifdef PARSCOPE_HAS_ZYDIS
    if (processor.machine == EM_X86_64) code = x86_64::decode(bytes, start);
#endif
    code.tables.resize(std::min(code.tables.size(), max_tables));
    for (const JumpTable& table : code.tables) follow(table, read, code.instructions);
    return std::move(code.instructions);
}

}  // namespace parscope::loops
