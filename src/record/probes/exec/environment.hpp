// The environment that a job gives to a new program, with parscope's variables put back or its library taken out.
#pragma once

#include <cstddef>

namespace parscope::exec {

class Environment {
public:
    explicit Environment(char* const* entries);

    // False if it is that of another run, or if `exec` is about to fail with EFAULT.
    bool is_ours() const { return is_ours_; }
    bool has_library() const { return has_library_; }
    bool is_complete() const { return has_run_ && !lacks_item_; }

    // The loader will then only list the program's libraries, as for `ldd`.
    bool only_lists() const { return only_lists_; }

    // Each of the next two writes a new one into this many zeroed bytes.
    size_t room() const;
    char* const* completed(void* room) const;
    char* const* without_library(void* room) const;

private:
    // The last, which is the one that the loader reads, or null.
    char* const* find(const char* name) const;
    bool lacks(const char* own) const;

    char* const* entries_;
    size_t count_ = 0;
    bool is_ours_ = false;
    bool has_run_ = false;
    bool has_library_ = false;
    bool lacks_item_ = false;
    bool only_lists_ = false;
};

}  // namespace parscope::exec
