// One start of another program. It gets parscope's variables if the job has left them out, and is counted as missed if
// it cannot be measured. All this is safe in a signal handler and in a child of `vfork`.
#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstddef>

#include "record/channel/layout.hpp"
#include "record/probes/exec/environment.hpp"
#include "record/runtime/exec_hooks.hpp"
#include "schema/losses.hpp"

namespace parscope::exec {

using Words = char* const*;

struct Program {
    const char* path;
    Words arguments;
    bool is_searched = false;  // for in PATH, if it has no slash
    int folder = AT_FDCWD;     // the program itself, if the path is empty
};

// It keeps `errno`.
class Start {
public:
    Start(runtime::Exec how, const Program& program, Words environment);
    Start(const Start&) = delete;
    Start& operator=(const Start&) = delete;
    ~Start();

    Words environment() const { return environment_; }
    bool has_changed_environment() const { return environment_ != given_; }

    // Goes back to the job's own.
    void give_up();

    // Takes back the count.
    void note_failure();

    // `call` takes the environment, and returns what `exec` or `posix_spawn` does.
    template <class Call>
    int run(Call call) {
        const runtime::HookedExec hooked(how_);
        int result = call(environment_);
        if (has_changed_environment() && (result < 0 ? errno : result) == E2BIG) {
            give_up();
            result = call(environment_);
        }
        if (result != 0) note_failure();
        return result;
    }

private:
    void count_as_missed(schema::Loss loss);
    bool change(const Environment& given, Words (Environment::*write)(void*) const);

    runtime::Exec how_;
    const Program& program_;
    Words given_;
    Words environment_;
    void* room_ = nullptr;
    size_t room_size_ = 0;
    std::atomic<uint64_t>* count_ = nullptr;
};

}  // namespace parscope::exec
