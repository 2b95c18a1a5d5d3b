#include "import/gprof/profiled_program.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "error/error.hpp"

namespace parscope::importing {
namespace {

symbols::Binary binary_as_it_is(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return {path};
    return {path,
            {},
            static_cast<uint64_t>(status.st_size),
            status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

bool is_elf_file(const Input& input) { return input.head.starts_with("\177ELF"); }

ProfiledProgram::ProfiledProgram(std::string path, symbols::Layout layout)
    : path_(std::move(path)), layout_(std::move(layout)), names_(binary_as_it_is(path_)) {}

std::optional<uint32_t> ProfiledProgram::function_at(uint64_t address) const {
    const auto found = std::ranges::upper_bound(layout_.functions, address, {}, &symbols::Layout::Function::end);
    if (found == layout_.functions.end() || address < found->start) return {};
    return found - layout_.functions.begin();
}

Place ProfiledProgram::place_at(uint64_t address) {
    symbols::Frame frame = std::move(names_.at(address).back());
    return {std::move(frame.function), std::move(frame.file), frame.line, path_};
}

symbols::Layout layout_of_program(const Input& input) {
    std::optional<symbols::Layout> layout = symbols::layout_of(input.path);
    if (layout) return std::move(*layout);
    if (symbols::Names({input.path}).state() == symbols::Names::State::not_built_in)
        throw Error("this parscope cannot read the functions of " + input.path.string(),
                    "Build it with elfutils (Debian: libdw-dev).");
    throw Error(input.path.string() + " is not a linked program");
}

}  // namespace parscope::importing
