// An open ELF file. It is read and never mapped, because a mapping of a file that someone truncates ends in SIGBUS.
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace parscope::symbols {

inline constexpr std::string_view vdso_path = "[vdso]";

struct Section {
    Elf_Scn* handle = nullptr;
    GElf_Shdr header{};
    std::string_view name;

    bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
    uint64_t start() const { return header.sh_addr; }
    uint64_t end() const { return header.sh_addr + header.sh_size; }
};

// What tells two versions of a file apart without reading it.
struct Stamp {
    uint64_t size = 0;
    int64_t modified_ns = 0;

    static Stamp of(const struct stat& status);
    auto operator<=>(const Stamp&) const = default;
};

class ElfFile {
public:
    // Null unless there is a regular file to read. One that is not ELF has no build ID and no sections.
    static std::unique_ptr<ElfFile> open(const std::string& path);

    static std::unique_ptr<ElfFile> in_memory(std::vector<char> image);

    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;
    ~ElfFile();

    Elf* elf() const { return elf_; }
    const std::string& path() const { return path_; }
    const std::string& build_id() const { return build_id_; }
    Stamp stamp() const { return stamp_; }

    std::vector<Section> sections() const;
    // Nothing for a section whose contents are in another file.
    std::optional<Section> section(std::string_view name) const;
    std::vector<std::string> needed_libraries() const;
    // Unpacks the sections that zstd has compressed, which libelf may not know. Those without contents are left.
    void unpack_zstd() const;
    // The checksum that a debug link gives.
    uint32_t crc() const;

    // Whether the contents are still those that were opened.
    bool unchanged() const;
    // Closes the descriptor. What has been read stays valid, and nothing of a later version can join it.
    void finish_reading();
    // The same, but `bytes_at` still works.
    void finish_parsing();
    bool is_open() const { return descriptor_ >= 0 || !image_.empty(); }

    // By their offset. Fewer where the file ends, and none if it has changed.
    std::string bytes_at(uint64_t offset, size_t size) const;

private:
    ElfFile();

    std::string path_;
    int descriptor_ = -1;
    std::vector<char> image_;  // of the vDSO or of generated code, which have no file
    mutable std::vector<std::unique_ptr<char[]>> unpacked_;
    Elf* elf_ = nullptr;
    std::string build_id_;
    Stamp stamp_;
};

}  // namespace parscope::symbols
