// What the dynamic loader has loaded, read without its lock.
#pragma once

#include <link.h>

#include "record/runtime/unwind/frame_table.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::runtime {

inline constexpr size_t max_path_size = 1024;

// Without `ask_directly` it does as it must before glibc 2.35, and walks the loader's list.
void prepare_loader(bool ask_directly);
bool can_ask_loader();

struct LoadedObject {
    uintptr_t link_map = 0;  // 0 if there is none
    Range mapped;            // these two are known only where the loader can be asked
    uintptr_t frame_index = 0;
};

// Quick if the loader can be asked. If not, it is the only object that might hold the address.
LoadedObject object_at(uintptr_t address);

struct Image {
    uintptr_t bias = 0;
    uint64_t name_hash = 0;  // of the loader's name for it
    Range mapped;
    Range first_mapping;
    FrameTable table;
    Module module{};  // has no id
    char path[max_path_size];
};

// Fills in all but the file's path, size and time.
bool read_image(const LoadedObject& object, Image& image);
void find_file(const LoadedObject& object, Image& image);

}  // namespace parscope::runtime
