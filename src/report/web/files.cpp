#include "report/web/files.hpp"

#include <fmt/core.h>

#include <fstream>

#include "error/error.hpp"
#include "error/replace.hpp"
#include "report/web/bundle.hpp"

namespace parscope::web {
namespace {

using format::Path;

constexpr std::string_view signature = R"(<meta name="generator" content="parscope">)";
constexpr std::string_view place_for_data = "<!--data-->";

std::string beginning_of(const Path& path) {
    std::string text(256, '\0');
    std::ifstream file(path);
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    return text;
}

void require_replaceable(const Path& path, const char* remedy) {
    std::error_code error;
    if (!exists(symlink_status(path, error))) return;
    if (!is_regular_file(path, error) ||
        (!is_empty(path, error) && beginning_of(path).find(signature) == signature.npos))
        throw Error(fmt::format("{} exists, and is not a page of parscope's", path.string()), remedy);
}

// Unlike a run, pages are for others to read: a colleague, or a web server.
void replace(const Path& path, std::string_view bytes) {
    if (!replace_atomically(path, bytes, 0666)) throw system_error("cannot write " + path.string());
}

// Such as "0badf00d-tables-7.js", or a draft of one.
bool is_part(const std::string& file) {
    const size_t end = file.find('-', 9);
    if (file.find_first_not_of("0123456789abcdef") != 8 || file[8] != '-' || end == std::string::npos) return false;
    return (file.ends_with(".js") || file.ends_with(".new")) &&
           std::ranges::any_of(all_parts, [&](Part part) { return file.substr(9, end - 9) == name_of(part); });
}

}  // namespace

void Folder::prepare(const Path& path) {
    require_bundle();
    require_replaceable(path / "index.html", "Name another folder for the pages.");
    std::error_code error;
    create_directories(path / data_folder, error);
    if (error) throw Error(fmt::format("cannot make a folder for the pages in {}: {}", path.string(), error.message()));
    if (access(path.c_str(), W_OK) != 0) throw system_error("cannot write the pages into " + path.string());
}

Folder::Folder(Path path, Website& site) : path_(std::move(path)), data_(path_ / data_folder), site_(site) {
    prepare(path_);
    replace(data_ / "writer", site_.mark());
    for (const auto& entry : std::filesystem::directory_iterator(data_))
        if (const std::string file = entry.path().filename(); is_part(file)) stale_.push_back(file);
}

bool Folder::is_lost() const { return beginning_of(data_ / "writer") != site_.mark(); }

void Folder::beat() {
    const auto now = std::chrono::steady_clock::now();
    if (!has_all_parts_ || now - written_at_ < std::chrono::duration<double>(heartbeat_s)) return;
    written_at_ = now;
    // If this fails, the pages say that they are not renewed.
    if (!is_lost()) replace_atomically(data_ / "state.js", as_script("state", site_.state()), 0666);
}

void Folder::write() {
    has_all_parts_ = false;
    site_.hand_out([&](const std::string& name, const std::string& data) {
        replace(data_ / (name + ".js"), as_script(name, data));
        if (std::ranges::count(written_, name) == 0) written_.push_back(name);
    });
    if (is_lost()) return;
    replace(data_ / "state.js", as_script("state", site_.state()));
    has_all_parts_ = true;
    written_at_ = std::chrono::steady_clock::now();
    if (!std::exchange(has_index_, true)) replace(path_ / "index.html", bundle());
    remove_stale();
    std::erase_if(written_, [&](const std::string& name) {
        if (!site_.is_current(name)) stale_.push_back(name + ".js");
        return !site_.is_current(name);
    });
    // A reader that misses a part asks for the state again.
    if (site_.is_over()) remove_stale();
}

void Folder::remove_stale() {
    for (const std::string& file : std::exchange(stale_, {})) unlink((data_ / file).c_str());
}

size_t write_page(const Path& path, const std::vector<std::pair<std::string, std::string>>& packed_by_name) {
    require_bundle();
    require_replaceable(path, "Name another file, or remove this one.");
    std::string data;
    for (const auto& [name, packed_data] : packed_by_name)
        data += fmt::format("<script type=\"text/plain\" id=\"{}\">{}</script>\n", name, packed_data);
    std::string page(bundle());
    page.replace(page.find(place_for_data), place_for_data.size(), data);
    replace(path, page);
    return page.size();
}

size_t write_single_file(const Path& path, Website& site) {
    std::vector<std::pair<std::string, std::string>> parts;
    site.hand_out(
        [&](const std::string& name, const std::string& packed_data) { parts.emplace_back(name, packed_data); });
    parts.emplace_back("state", site.state());
    return write_page(path, parts);
}

}  // namespace parscope::web
