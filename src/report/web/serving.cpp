#include "report/web/serving.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <csignal>
#include <mutex>

#include "analysis/table/format.hpp"
#include "error/error.hpp"
#include "report/web/bundle.hpp"
#include "report/web/server/server.hpp"

namespace parscope::web {
namespace {

// A foreign site can point its own name at loopback, but then the browser sends that name. A tunnel may change the
// port.
bool names_loopback(const std::string& host) {
    const size_t colon = host.find_last_not_of("0123456789");
    const std::string name = colon != std::string::npos && host[colon] == ':' ? host.substr(0, colon) : host;
    return name == "localhost" || name == "127.0.0.1" || name == "[::1]";
}

// In a time that does not tell how much was right.
bool begins_with_secret(const std::string& text, const std::string& secret) {
    unsigned differences = text.size() < secret.size() ? 1 : 0;
    for (size_t i = 0; i < std::min(text.size(), secret.size()); i++) differences |= text[i] ^ secret[i];
    return differences == 0;
}

HttpResponse script_named(Website& site, const std::string& name, bool wants_fresh) {
    constexpr const char* type = "text/javascript";
    if (name == "state") {
        if (site.is_due() || (wants_fresh && !site.is_over())) site.update(wants_fresh);
        return {200, type, as_script(name, site.state())};
    }
    const std::optional<std::string> data = site.find(name);
    return data ? HttpResponse{200, type, as_script(name, *data)}
                : HttpResponse{404, type, "// This has been replaced.\n"};
}

}  // namespace

void serve(Website& site, int port, const std::function<void(int, const std::string&)>& tell) {
    const format::Path module = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                                "lib/parscope/libparscope_server.so";
    void* const library = dlopen(module.c_str(), RTLD_NOW);
    const auto listen =
        reinterpret_cast<decltype(&parscope_serve)>(library != nullptr ? dlsym(library, "parscope_serve") : nullptr);
    if (listen == nullptr)
        throw Error(fmt::format("this parscope cannot serve pages: {}", dlerror()),
                    "That needs cpp-httplib (Debian: libcpp-httplib-dev) when it is built. --pages and --html do not.");

    const std::string token = random_digits(32);
    const std::string root = '/' + token + '/';
    std::mutex one_at_a_time;
    const auto answer = [&](const HttpRequest& request) -> HttpResponse {
        if (!names_loopback(request.host) || !begins_with_secret(request.path, root))
            return {403, "text/plain", "Open the whole address that `parscope view` printed.\n"};
        const format::Path file = request.path.substr(root.size());
        if (file.empty() || file == "index.html") return {200, "text/html;charset=utf-8", std::string(bundle())};
        if (file.parent_path() != data_folder || file.extension() != ".js")
            return {404, "text/plain", "There is no such page.\n"};
        try {
            const std::lock_guard lock(one_at_a_time);
            return script_named(site, file.stem(), request.wants_fresh);
        } catch (const std::exception& error) {
            return {500, "text/plain", table::printable(error.what()) + '\n'};
        }
    };
    signal(SIGPIPE, SIG_IGN);
    listen({port, [&](int bound) { tell(bound, token); }, answer});
    throw system_error(fmt::format("cannot listen on port {}", port), "Name another with --port, or leave that out.");
}

}  // namespace parscope::web
