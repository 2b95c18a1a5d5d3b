#include "record/symbols/function_bounds.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <unordered_map>

namespace parscope::symbols {
namespace {

struct Cursor {
    const uint8_t* at;
    const uint8_t* end;

    template <typename Integer>
    std::optional<uint64_t> fixed() {
        Integer value;
        if (end - at < static_cast<ptrdiff_t>(sizeof value)) return std::nullopt;
        std::memcpy(&value, at, sizeof value);
        at += sizeof value;
        return static_cast<uint64_t>(value);
    }

    // Linkers accept only these widths, since they must index the section.
    std::optional<uint64_t> encoded(uint8_t encoding) {
        switch (encoding & 0x0f) {
            case DW_EH_PE_absptr: return fixed<uintptr_t>();
            case DW_EH_PE_udata2: return fixed<uint16_t>();
            case DW_EH_PE_sdata2: return fixed<int16_t>();
            case DW_EH_PE_udata4: return fixed<uint32_t>();
            case DW_EH_PE_sdata4: return fixed<int32_t>();
            case DW_EH_PE_udata8:
            case DW_EH_PE_sdata8: return fixed<uint64_t>();
            default: return std::nullopt;
        }
    }
};

// How the functions that share `cie` write their addresses. Each letter of the augmentation has its data in turn.
uint8_t address_encoding(const Dwarf_CIE& cie) {
    Cursor data{cie.augmentation_data, cie.augmentation_data + cie.augmentation_data_size};
    for (const char letter : std::string_view(cie.augmentation)) {
        if (letter != 'R' && letter != 'L' && letter != 'P') continue;
        const std::optional<uint64_t> encoding = data.fixed<uint8_t>();
        if (!encoding) return DW_EH_PE_omit;
        if (letter == 'R') return *encoding;
        if (letter == 'P' && !data.encoded(*encoding)) return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

}  // namespace

FunctionBounds read_function_bounds(const ElfFile& file) {
    const std::optional<Section> section = file.section(".eh_frame");
    Elf_Data* data = section ? elf_rawdata(section->handle, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr) return {};
    const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(file.elf(), nullptr));

    std::vector<Range<std::monostate>> functions;
    std::unordered_map<Dwarf_Off, uint8_t> encodings;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            encodings[offset] = address_encoding(entry.cie);
            continue;
        }
        const auto known = encodings.find(entry.fde.CIE_pointer);
        if (known == encodings.end()) continue;
        const uint8_t encoding = known->second;
        Cursor fields{entry.fde.start, entry.fde.end};
        std::optional<uint64_t> start = fields.encoded(encoding);
        const std::optional<uint64_t> size = fields.encoded(encoding);
        if (!start || !size || *size == 0) continue;
        if ((encoding & 0x70) == DW_EH_PE_pcrel)
            *start += section->start() + (entry.fde.start - static_cast<const uint8_t*>(data->d_buf));
        functions.push_back({*start, *start + *size});
    }
    return FunctionBounds(std::move(functions));
}

}  // namespace parscope::symbols
