// What a CLOG2 file's numbers mean. MPE describes its own states last, so this takes a pass of its own.
#pragma once

#include <map>
#include <unordered_map>

#include "import/builder/mpi_names.hpp"
#include "import/legacy/clog2_file.hpp"
#include "import/progress_bar.hpp"

namespace parscope::importing {

// What one of MPE's event numbers stands for.
struct Clog2Meaning {
    enum class Kind : uint8_t { nothing, call, region, mark };

    // What an MPI call does with the messages that are logged inside it.
    enum class Habit : uint8_t { transfers, posts_sends, posts_receive, completes, collects, probes };

    Kind kind = Kind::nothing;
    bool is_end = false;
    Habit habit = Habit::transfers;
    bool may_wait = false;  // for a message
    MpiFunctionId function{};
    RegionId region{};
    std::string name;
    std::string format;
};

struct Clog2Communicator {
    uint64_t identity = 0;
    std::unordered_map<int32_t, Rank> world_ranks;
    bool is_world = false;
    bool is_half = false;  // of an intercommunicator
};

// A communicator under one file's number. Only a rank's own file refers to an intercommunicator as such.
struct Clog2Handle {
    const Clog2Communicator* own = nullptr;
    const Clog2Communicator* remote = nullptr;
};

class Clog2Definitions {
public:
    struct File {
        std::unordered_map<int32_t, Clog2Handle> handles;
        std::optional<Rank> rank;  // unless it is merged
    };

    // Throws unless `inputs` are one merged log, or ranks' own files of one job.
    Clog2Definitions(std::span<const Input> inputs, RunBuilder& run, ProgressBar& bar);

    std::unordered_map<int32_t, Clog2Meaning> meanings;
    std::vector<File> files;
    std::map<Rank, std::string> nodes;
    int32_t world_size = 0;

    bool has_all_ranks() const { return std::ssize(nodes) >= world_size; }

private:
    void read(const Input& input, bool is_alone, ProgressBar& bar);
    void define_state(const Fields& body);
    void define_event(const Fields& body);
    void define_communicator(const Clog2File& log, const Fields& body, File& file);

    RunBuilder& run_;
    std::map<std::string, Clog2Communicator, std::less<>> communicators_;
    Clog2Handle* intercommunicator_ = nullptr;  // the latest
    std::string world_;
};

}  // namespace parscope::importing
