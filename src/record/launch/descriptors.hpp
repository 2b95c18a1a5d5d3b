// A pipe or a socket ends only when all its holders have closed it, so parscope does not hold the command's.
#pragma once

#include "error/descriptor.hpp"

namespace parscope::launch {

// All but standard error. Files stay open, since closing one gives up this process's locks on it.
void close_inherited_streams();

// parscope needs standard error for the summary. If that is a pipe, it is held only for as long as the command holds
// it.
class ErrorPipe {
public:
    ErrorPipe();
    ErrorPipe(const ErrorPipe&) = delete;
    ErrorPipe& operator=(const ErrorPipe&) = delete;

    // Opens it again, which works if it still has a reader.
    ~ErrorPipe();

    bool is_held() const { return name_ && !has_let_go_; }

    // Lets go if the command has been without it since the last call, and so has not closed it just to exit.
    void follow(pid_t command);

private:
    Descriptor name_;  // is no end of the pipe
    bool was_closed_ = false;
    bool has_let_go_ = false;
};

}  // namespace parscope::launch
