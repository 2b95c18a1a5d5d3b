// The pages, served on loopback. Other users of the machine can reach that too, so every address holds a secret.
#pragma once

#include "report/web/website.hpp"

namespace parscope::web {

// Until the process is ended. The run is read only while somebody looks.
[[noreturn]] void serve(Website& site, int port, const std::function<void(int port, const std::string& token)>& tell);

}  // namespace parscope::web
