// The pages, served on loopback. Other users of the machine can reach that too, so every address holds a secret.
#pragma once

#include "report/web/site.hpp"

namespace parscope::pages {

// Until the process is ended. The run is read only while somebody looks.
[[noreturn]] void serve(Site& site, int port, const std::function<void(int port, const std::string& token)>& tell);

}  // namespace parscope::pages
