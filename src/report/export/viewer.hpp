// What Chrome's and Perfetto's traces have in common: tracks of named slices with arguments, and flows between them.
#pragma once

#include "error/descriptor.hpp"
#include "report/export/traces.hpp"

namespace parscope::exporting {

// What many slices share. Its texts are valid UTF-8.
struct SliceStyle {
    uint32_t number = 0;  // from 0, in the order of their first use
    std::string name;
    std::string category;
    std::vector<std::pair<const char*, std::string>> texts;
};

inline constexpr std::array argument_names = {"peer", "tag", "bytes", "calls", "ns_in_mpi", "value"};

struct SliceArgument {
    enum Name : uint8_t { peer, tag, bytes, calls, ns_in_mpi, value };

    Name name = value;
    uint64_t number = 0;
};

struct ViewerTrack {
    uint32_t process = 0;  // these two from 1, and never the same
    uint32_t thread = 0;
};

class ViewerWriter {
public:
    // Throws if it cannot be made.
    explicit ViewerWriter(std::filesystem::path path);
    virtual ~ViewerWriter() = default;

    virtual void add_process(uint32_t process, const std::string& name) = 0;
    virtual void add_thread(ViewerTrack track, const std::string& name) = 0;
    virtual void begin(ViewerTrack track, Nanoseconds time, const SliceStyle& style,
                       std::span<const uint64_t> sent) = 0;
    virtual void end(ViewerTrack track, Nanoseconds time, std::span<const SliceArgument> arguments,
                     std::span<const uint64_t> received) = 0;
    virtual void mark(ViewerTrack track, Nanoseconds time, const SliceStyle& style) = 0;

    // Calls the above for the whole run, and adds `ending`. It returns what the user should be told, and throws if not
    // all could be written.
    std::vector<std::string> write(const analysis::Query& query, std::string_view ending = {});

protected:
    std::string unwritten_;

private:
    class Thread;

    void write_out();

    std::filesystem::path path_;
    Descriptor file_;
};

}  // namespace parscope::exporting
