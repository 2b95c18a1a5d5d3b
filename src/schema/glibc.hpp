// The files of the C library.
#pragma once

#include <string_view>

namespace parscope::schema {

// By a file's name without its folder. The loader is among them, and libm is not. Before 2.34 most bore the version.
constexpr bool is_glibc(std::string_view file) {
    return file.starts_with("libc.so") || file.starts_with("libc-2.") || file.starts_with("libpthread") ||
           file.starts_with("ld-linux") || file.starts_with("ld-2.");
}

}  // namespace parscope::schema
