// What stands in for names and stacks in a build without elfutils.
#include <fmt/format.h>

#include <cerrno>

#include "record/symbols/compilers.hpp"
#include "record/symbols/layout.hpp"
#include "record/symbols/live_stacks.hpp"
#include "record/symbols/readable_name.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {

struct Names::Files {
    Binary binary;
};

Names::Names(Binary binary, const std::string& /*also_at*/) : files_(new Files{std::move(binary)}) {}

Names::~Names() = default;

std::unique_ptr<Names> Names::from_debug_file(const Binary& /*binary*/, bool /*lacks_names*/) { return nullptr; }

std::unique_ptr<Names> Names::of_generated(std::vector<char> /*object*/, const LoopNames& /*loops*/) {
    return std::make_unique<Names>(Binary{generated_module});
}

void allow_downloads() {}

std::vector<Frame> Names::at(uint64_t address) {
    return {{fmt::format("{}+{:#x}", module_name(files_->binary.path), address)}};
}

std::pair<uint64_t, uint64_t> Names::code_around(uint64_t /*address*/) { return {}; }

int Names::machine() { return 0; }

std::string Names::bytes_at(uint64_t /*address*/, size_t /*size*/) { return {}; }

void Names::keep_open() {}

Names::State Names::state() const { return State::not_built_in; }

std::string Names::debug_path() const { return files_->binary.path; }

int64_t Names::expected_reading_ns() { return 0; }

bool Names::is_gone() const { return false; }

bool Names::is_the_systems() const { return false; }

std::vector<Compiler> compilers_of(const std::string& /*path*/) { return {}; }

std::optional<Layout> layout_of(const std::string& /*path*/) { return {}; }

bool follow_calls(const std::string& /*path*/, const std::vector<uint64_t>& /*addresses*/) { return false; }

struct LiveStacks::Modules {};

LiveStacks::LiveStacks() = default;

LiveStacks::~LiveStacks() = default;

ProcessStacks LiveStacks::of(pid_t /*pid*/, const python::Interpreter& /*python*/) {
    return {{}, ENOSYS, "parscope was built without elfutils (libdw)"};
}

}  // namespace parscope::symbols
