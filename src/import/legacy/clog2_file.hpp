// MPE's log: a preamble of text, blocks of records, and a table of communicators that the records make needless.
// The job's merged log is big-endian. A rank's own, from which that is made, has its machine's order.
#pragma once

#include "import/binary_file.hpp"

namespace parscope::importing {

enum class Clog2Kind : uint32_t {
    end_of_log,
    end_of_block,
    state_definition,
    event_definition,
    constant,
    bare_event,
    event_with_cargo,
    message,
    collective,  // which MPE never writes
    communicator,
    source_line,
    time_shift
};

struct Clog2Record {
    Nanoseconds time = 0;
    int32_t communicator = 0;  // the file's number for it
    int32_t rank = 0;          // in that
    int32_t thread = 0;
    Clog2Kind kind = Clog2Kind::end_of_log;
    Fields body;
};

bool is_clog2_file(const Input& input);

class Clog2File {
public:
    explicit Clog2File(const Input& input);

    // False at the end of the log.
    bool next(Clog2Record& record);

    bool is_merged() const { return is_merged_; }
    int32_t world_size() const { return world_size_; }
    uint64_t offset() const { return file_.offset(); }
    Error damaged(std::string_view what) const { return file_.damaged(what); }

private:
    void read_preamble(const std::string& name);

    BinaryFile file_;
    bool is_merged_ = false;
    int32_t world_size_ = 0;
    uint64_t block_size_ = 0;
    uint64_t block_end_ = 0;
    double shift_ = 0;
};

}  // namespace parscope::importing
