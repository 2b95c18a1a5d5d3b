#include "record/symbols/debuginfod.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>

#include "record/symbols/symbols.hpp"

namespace parscope::symbols {
namespace {

bool may_download = false;

// It brings curl and TLS with it, so it is loaded only when it is wanted.
struct Client {
    void* handle = nullptr;
    int (*find)(void* handle, const char* build_id, int size, char** path) = nullptr;
};

Client load_client() {
    void* const library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (library == nullptr) return {};
    auto* const begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
    auto* const find = reinterpret_cast<decltype(Client::find)>(dlsym(library, "debuginfod_find_debuginfo"));
    return begin != nullptr && find != nullptr ? Client{begin(), find} : Client();
}

void give_up(const char* why) {
    may_download = false;
    fprintf(stderr, "parscope: nothing more is fetched from DEBUGINFOD_URLS: %s\n", why);
}

}  // namespace

void allow_downloads() {
    const char* const servers = getenv("DEBUGINFOD_URLS");
    may_download = servers != nullptr && servers[strspn(servers, " ")] != '\0';
    if (!may_download) return;
    // The client would wait 90 s for a server that a cluster's firewall hides.
    setenv("DEBUGINFOD_TIMEOUT", "10", 0);
    if (isatty(STDERR_FILENO) != 0) setenv("DEBUGINFOD_PROGRESS", "1", 0);
}

std::string download_debug_file(const std::string& build_id) {
    static std::set<std::string> unknown;
    if (!may_download || unknown.contains(build_id)) return {};
    static const Client client = load_client();
    if (client.handle == nullptr) {
        give_up("elfutils' libdebuginfod is not installed");
        return {};
    }
    char* found = nullptr;
    const int file = client.find(client.handle, build_id.data(), static_cast<int>(build_id.size()), &found);
    if (file < 0) {
        unknown.insert(build_id);
        // Each further binary would wait as long.
        if (file != -ENOENT && file != -EFBIG) give_up(strerror(-file));
        return {};
    }
    close(file);
    std::string path = found;
    free(found);
    return path;
}

}  // namespace parscope::symbols
