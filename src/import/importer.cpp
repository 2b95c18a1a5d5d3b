#include "import/importer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "error/descriptor.hpp"
#include "error/error.hpp"

namespace parscope::importing {
namespace {

[[noreturn]] void refuse_inputs(std::span<const Importer> importers, std::span<const Input> inputs) {
    std::vector<std::string> formats;
    for (const Importer& importer : importers) formats.emplace_back(importer.format);
    const auto importer_of = [&](const Input& input) {
        return std::ranges::find_if(importers, [&](const Importer& importer) { return importer.recognises(input); });
    };
    for (const Input& input : inputs) {
        if (importer_of(input) != importers.end()) continue;
        std::error_code error;
        if (input.head.starts_with("parscope") || (input.is_folder && exists(input.path / "job", error)))
            throw Error(fmt::format("{} is parscope's own, and needs no import", input.path.string()),
                        "Give the run's folder to `parscope report`.");
        throw Error(fmt::format("{} is no recording that parscope knows", input.path.string()),
                    fmt::format("It reads {}.", fmt::join(formats, ", ")));
    }
    const Importer& first = *importer_of(inputs.front());
    const Input& other = *std::ranges::find_if_not(inputs, first.recognises);
    throw Error(fmt::format("{} is for {}, and {} for {}", inputs.front().path.string(), first.format,
                            other.path.string(), importer_of(other)->format),
                "Import one recording at a time.");
}

}  // namespace

Input open_input(const std::filesystem::path& path) {
    // Opening a pipe would wait for a writer.
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    struct stat status {};
    if (!file || fstat(*file, &status) != 0) throw system_error("cannot read " + path.string());
    if (S_ISDIR(status.st_mode)) return {path, true};
    if (!S_ISREG(status.st_mode))
        throw Error(fmt::format("{} is neither a regular file nor a folder", path.string()),
                    "Copy it to a file first.");
    Input input{path, false, static_cast<uint64_t>(status.st_size), std::string(Input::head_size, '\0')};
    const ssize_t size = read(*file, input.head.data(), input.head.size());
    if (size < 0) throw system_error("cannot read " + path.string());
    if (size == 0) throw Error(fmt::format("{} is empty", path.string()));
    input.head.resize(size);
    return input;
}

void import_recording(std::span<const Importer> importers, std::span<const std::filesystem::path> paths,
                      const std::filesystem::path& folder) {
    std::vector<Input> inputs;
    for (const std::filesystem::path& path : paths) inputs.push_back(open_input(path));
    const auto chosen = std::ranges::find_if(
        importers, [&](const Importer& importer) { return std::ranges::all_of(inputs, importer.recognises); });
    if (chosen == importers.end()) refuse_inputs(importers, inputs);
    RunBuilder run(folder);
    run.set_source(chosen->format, paths);
    chosen->read(inputs, run);
    run.finish();
}

}  // namespace parscope::importing
