#include "record/symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <zstd.h>

#include <array>

namespace parscope::symbols {
namespace {

std::string build_id_of(Elf* elf) {
    const void* bytes = nullptr;
    const ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return size > 0 ? std::string(static_cast<const char*>(bytes), size) : std::string();
}

std::vector<char> own_vdso() {
    const auto* start = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
    if (start == nullptr) return {};
    // The kernel maps the whole file, which ends with its section headers.
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(start);
    return {start, start + header->e_shoff + header->e_shnum * header->e_shentsize};
}

constexpr std::array<uint32_t, 256> crc_of_byte = [] {
    constexpr uint32_t reflected_polynomial = 0xedb88320;
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ ((crc & 1) * reflected_polynomial);
        table[byte] = crc;
    }
    return table;
}();

}  // namespace

Stamp Stamp::of(const struct stat& status) {
    return {static_cast<uint64_t>(status.st_size), status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

ElfFile::ElfFile() { [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT); }

std::unique_ptr<ElfFile> ElfFile::in_memory(std::vector<char> image) {
    if (image.empty()) return nullptr;
    std::unique_ptr<ElfFile> file(new ElfFile);
    file->image_ = std::move(image);
    file->elf_ = elf_memory(file->image_.data(), file->image_.size());
    file->build_id_ = build_id_of(file->elf_);
    return file;
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
    std::unique_ptr<ElfFile> file(path == vdso_path ? in_memory(own_vdso()).release() : new ElfFile);
    if (file) file->path_ = path;
    if (path == vdso_path) return file;
    // Without O_NONBLOCK, a named pipe in the file's place would block for ever.
    file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status {};
    if (fstat(file->descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
    file->stamp_ = Stamp::of(status);
    file->elf_ = elf_begin(file->descriptor_, ELF_C_READ, nullptr);
    file->build_id_ = build_id_of(file->elf_);
    return file;
}

ElfFile::~ElfFile() {
    elf_end(elf_);
    if (descriptor_ >= 0) close(descriptor_);
}

std::vector<Section> ElfFile::sections() const {
    std::vector<Section> sections;
    size_t names = 0;
    if (elf_getshdrstrndx(elf_, &names) != 0) return sections;
    for (Section section; (section.handle = elf_nextscn(elf_, section.handle)) != nullptr;) {
        if (gelf_getshdr(section.handle, &section.header) == nullptr) break;
        const char* name = elf_strptr(elf_, names, section.header.sh_name);
        section.name = name == nullptr ? "" : name;
        sections.push_back(section);
    }
    return sections;
}

std::optional<Section> ElfFile::section(std::string_view name) const {
    for (const Section& section : sections())
        if (section.name == name && section.header.sh_type != SHT_NOBITS) return section;
    return std::nullopt;
}

std::vector<std::string> ElfFile::needed_libraries() const {
    std::vector<std::string> libraries;
    const std::optional<Section> dynamic = section(".dynamic");
    if (!dynamic) return libraries;
    Elf_Data* data = elf_getdata(dynamic->handle, nullptr);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; i++) {
        if (entry.d_tag != DT_NEEDED) continue;
        if (const char* name = elf_strptr(elf_, dynamic->header.sh_link, entry.d_un.d_val))
            libraries.emplace_back(name);
    }
    return libraries;
}

void ElfFile::unpack_zstd() const {
    constexpr GElf_Word zstd = 2;                      // ELFCOMPRESS_ZSTD
    constexpr uint64_t max_bytes = uint64_t{4} << 30;  // a damaged header may claim any size
    for (Section& section : sections()) {
        GElf_Chdr packing;
        if (section.header.sh_type == SHT_NOBITS || (section.header.sh_flags & SHF_COMPRESSED) == 0 ||
            gelf_getchdr(section.handle, &packing) == nullptr || packing.ch_type != zstd ||
            packing.ch_size > max_bytes || elf_compress(section.handle, 0, 0) > 0)
            continue;
        const Elf_Data* packed = elf_rawdata(section.handle, nullptr);
        const size_t start = gelf_fsize(elf_, ELF_T_CHDR, 1, EV_CURRENT);
        std::unique_ptr<char[]> bytes(new (std::nothrow) char[packing.ch_size]);
        if (packed == nullptr || packed->d_size < start || !bytes ||
            ZSTD_decompress(bytes.get(), packing.ch_size, static_cast<const char*>(packed->d_buf) + start,
                            packed->d_size - start) != packing.ch_size)
            continue;
        // Versions of libdw differ in which of the two they read.
        for (Elf_Data* data : {elf_getdata(section.handle, nullptr), elf_rawdata(section.handle, nullptr)})
            if (data != nullptr) *data = {bytes.get(), ELF_T_BYTE, EV_CURRENT, packing.ch_size, 0, 1};
        section.header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
        section.header.sh_size = packing.ch_size;
        gelf_update_shdr(section.handle, &section.header);
        unpacked_.push_back(std::move(bytes));
    }
}

uint32_t ElfFile::crc() const {
    std::vector<uint8_t> block(1 << 16);
    uint32_t crc = UINT32_MAX;
    ssize_t size = 0;
    for (off_t offset = 0; (size = pread(descriptor_, block.data(), block.size(), offset)) > 0; offset += size)
        for (ssize_t i = 0; i < size; i++) crc = (crc >> 8) ^ crc_of_byte[(crc ^ block[i]) & 0xff];
    return ~crc;
}

bool ElfFile::unchanged() const {
    if (descriptor_ < 0) return true;
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) return false;
    const Stamp now = Stamp::of(status);
    if (now == stamp_) return true;
    if (now.size != stamp_.size || build_id_.empty()) return false;
    // It may only have been touched. `elf_` would answer from its cache.
    const std::unique_ptr<Elf, decltype(&elf_end)> afresh(elf_begin(descriptor_, ELF_C_READ, nullptr), elf_end);
    return build_id_of(afresh.get()) == build_id_;
}

void ElfFile::finish_reading() {
    if (descriptor_ < 0) return;
    finish_parsing();
    close(descriptor_);
    descriptor_ = -1;
}

void ElfFile::finish_parsing() {
    if (descriptor_ >= 0) elf_cntl(elf_, ELF_C_FDDONE);
}

std::string ElfFile::bytes_at(uint64_t offset, size_t size) const {
    if (offset < image_.size()) return {&image_[offset], std::min(size, image_.size() - offset)};
    std::string bytes(size, '\0');
    const ssize_t read = pread(descriptor_, bytes.data(), size, static_cast<off_t>(offset));
    bytes.resize(read > 0 && unchanged() ? read : 0);
    return bytes;
}

}  // namespace parscope::symbols
