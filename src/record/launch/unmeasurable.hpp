// The one error after which the command still runs, unmeasured.
#pragma once

#include "error/error.hpp"

namespace parscope::launch {

struct Unmeasurable : Error {
    using Error::Error;
};

}  // namespace parscope::launch
