// PerfSuite's XML: what psrun writes for each thread, and what psprocess makes of one or many of those.
#pragma once

#include "import/importer.hpp"

namespace parscope::importing {

inline constexpr uint64_t largest_perfsuite_file = uint64_t{256} << 20;

struct PerfSuiteProfile {
    // psrun gives an address, and psprocess a line.
    struct Samples {
        uint32_t module = 0;
        uint32_t function = 0;
        uint32_t line = 0;
        uint64_t address = 0;
        uint64_t count = 0;
    };

    struct Module {
        std::string path;
        uint64_t loaded_at = 0;
    };

    struct Function {
        std::string name;
        std::string file;
    };

    std::string source;  // such as "PAPI" or "itimer"
    std::string event;
    uint64_t period = 0;
    uint64_t total = 0;
    bool has_lines = false;
    std::vector<Module> modules{1};
    std::vector<Function> functions{1};
    std::vector<Samples> samples;
};

// Of one thread.
struct PerfSuiteReport {
    std::string date;
    std::string host;
    std::string command;
    int32_t pid = 0;
    uint32_t thread = 0;
    std::optional<double> wall_s;
    std::optional<double> wall_ticks;
    std::optional<double> megahertz;
    std::optional<double> user_s;
    std::optional<double> system_s;
    std::vector<std::pair<std::string, std::string>> facts;
    std::vector<std::pair<std::string, uint64_t>> counts;
    bool is_multiplexed = false;
    std::vector<PerfSuiteProfile> profiles;
};

// It reads no other file, and refuses one that declares entities.
std::vector<PerfSuiteReport> read_perfsuite_file(const Input& input);

}  // namespace parscope::importing
