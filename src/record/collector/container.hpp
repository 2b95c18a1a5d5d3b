// The files of a process that has another root or other mounts than the collector. It may have another file at a path
// that the collector has too. They stay within reach after the process has ended.
#pragma once

#include <optional>
#include <string>

#include "error/descriptor.hpp"

namespace parscope::collector {

class Container {
public:
    // Nothing if it sees what the collector does.
    static std::optional<Container> of(int pid);

    // With O_PATH. Links are followed as they would be inside.
    Descriptor find(const std::string& path) const;

private:
    Descriptor mounts_;
    Descriptor root_;
};

// By which the collector opens that file.
std::string path_of(const Descriptor& file);

}  // namespace parscope::collector
