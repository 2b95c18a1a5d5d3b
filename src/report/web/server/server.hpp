// HTTP on loopback. It is a module that only `parscope view` loads, since the library behind it brings in OpenSSL,
// which every other process of parscope's would have to load too.
#pragma once

#include <functional>
#include <string>

namespace parscope::web {

struct HttpRequest {
    std::string host;
    std::string path;
    bool wants_fresh = false;
};

struct HttpResponse {
    int status = 200;
    std::string type;
    std::string body;
};

struct Service {
    int port = 0;  // 0 for any that is free
    std::function<void(int port)> on_listening;
    std::function<HttpResponse(const HttpRequest&)> answer;  // on many threads
};

// Returns only if it cannot listen, with `errno` set.
extern "C" [[gnu::visibility("default")]] void parscope_serve(const Service& service);

}  // namespace parscope::web
