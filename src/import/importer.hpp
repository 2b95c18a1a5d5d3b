// What a reader of another tool's format provides, and how one is chosen by the content of the files.
#pragma once

#include "import/builder/builder.hpp"

namespace parscope::importing {

// A regular file or a folder that can be read.
struct Input {
    static constexpr size_t head_size = 4096;

    std::filesystem::path path;
    bool is_folder = false;
    uint64_t size = 0;
    std::string head;  // its first bytes
};

struct Importer {
    const char* format;  // such as "CLOG2"

    // Whether it may be one of the files that `read` takes. For gprof, the program is too.
    bool (*recognises)(const Input& input);

    // All of `inputs` have been recognised. It throws an Error that names the file and what is wrong with it.
    void (*read)(std::span<const Input> inputs, RunBuilder& run);
};

// docs/import.md says what each takes.
extern const Importer otf2_importer, gprof_importer, clog2_importer, perfsuite_importer, lam_importer;

// Throws if it is missing, unreadable, empty, or neither a regular file nor a folder.
Input open_input(const std::filesystem::path& path);

// Makes the run `folder`, with the importer that recognises all of `paths`.
void import_recording(std::span<const Importer> importers, std::span<const std::filesystem::path> paths,
                      const std::filesystem::path& folder);

}  // namespace parscope::importing
