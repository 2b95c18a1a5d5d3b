// Reads memory that may not be there. The kernel is asked first, since a fault would be the program's to handle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace parscope::runtime {

inline constexpr uintptr_t min_page = 4096;

// These keep `errno`.
bool is_page_readable(uintptr_t address);

// For memory that another thread may unmap at any moment.
bool copy_if_readable(void* to, uintptr_t from, size_t size);

// For the length of one walk. It remembers the last page that it had to ask about.
class Readable {
public:
    Readable() = default;
    Readable(uintptr_t low, uintptr_t high) : low_(low), size_(high >= low + 8 ? high - low - 7 : 0) {}

    [[gnu::always_inline]] bool word(uintptr_t address, uintptr_t& value) {
        if (address - low_ >= size_ && !check(address)) [[unlikely]]
            return false;
        memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
        return true;
    }

private:
    bool check(uintptr_t address);

    uintptr_t low_ = 0;
    uintptr_t size_ = 0;
    uintptr_t page_ = 1;
};

}  // namespace parscope::runtime
