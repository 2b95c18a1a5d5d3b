#include "import/legacy/lam_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "import/legacy/lam_datatypes.hpp"
#include "import/progress_bar.hpp"

namespace parscope::importing {
namespace {

class LamFileReader {
public:
    explicit LamFileReader(const Input& input) : file_(input, std::endian::big, "Run `lamtrace -mpi` again.") {}

    std::vector<LamProcess> read() {
        enum List { calls = 0, communicators = -2, datatypes = -3, switches = -4 };
        read_world();
        for (ProgressBar bar("Reading", file_.left()); file_.left() > 0; bar.set(file_.offset())) {
            const Fields source = file_.take(16);
            const int32_t list = source.i32(8);
            const Rank rank = rank_of(source);
            if (rank < 0) throw file_.damaged("a record is of no process of the job");
            LamProcess& process = processes_[rank];
            switch (list) {
                case calls: read_record(process, process.records); break;
                case switches: read_record(process, process.switches); break;
                case communicators: read_communicator(process); break;
                case datatypes: read_datatype(process); break;
                default: throw file_.damaged("a record is of no known kind");
            }
        }
        // The file has no end of its own, but each rank begins with these.
        for (const LamProcess& process : processes_)
            if (!process.initialised || process.communicators.empty()) file_.need(1);
        return std::move(processes_);
    }

private:
    static constexpr size_t address_size = 16;  // of a process: its node, its id, and two numbers more

    Rank rank_of(const Fields& address) const {
        const auto found = ranks_.find(address.u64(0));
        return found == ranks_.end() ? schema::no_peer : found->second;
    }

    void read_world() {
        const uint32_t size = file_.take(8).u32(4);
        if (size == 0 || size > RunBuilder::max_threads) throw file_.damaged(fmt::format("it has {} ranks", size));
        for (uint32_t rank = 0; rank < size; rank++) {
            const Fields address = file_.take(address_size);
            if (!ranks_.emplace(address.u64(0), rank).second) throw file_.damaged("two ranks are the same process");
            processes_.push_back({address.i32(0), address.i32(4)});
        }
    }

    // LAM's clock has microseconds, which a double of the seconds since 1970 only just holds.
    Nanoseconds time_of(double seconds) const {
        if (!(std::abs(seconds) < 4e9)) throw file_.damaged("a time is out of all range");
        return Nanoseconds(1000 * std::llround(seconds * 1e6));
    }

    void read_record(LamProcess& process, std::vector<LamRecord>& records) {
        constexpr std::array<size_t, 11> body_sizes{40, 8, 48, 48, 48, 8, 8, 32, 16, 0, 132};
        const Fields header = file_.take(16);
        if (header.u32(8) >= body_sizes.size()) throw file_.damaged("a record is of no known kind");
        const Nanoseconds time = time_of(header.real(0));
        const auto kind = static_cast<LamKind>(header.u32(8));
        const Fields body = file_.take(body_sizes[header.u32(8)]);
        switch (kind) {
            case LamKind::init:
                process.initialised = time;
                process.skew = time_of(body.real(0));
                process.name = body.text(8, 32);
                break;
            case LamKind::wrapper: records.push_back({time, kind, body.i32(0)}); break;
            case LamKind::on:
            case LamKind::off: records.push_back({time, kind}); break;
            case LamKind::buoy: process.marks.push_back({time, kind, std::string(body.text(0, 32))}); break;
            case LamKind::colour_on:
                process.marks.push_back(
                    {time, kind,
                     fmt::format("#{:02x}{:02x}{:02x}", body.u32(0) & 255, body.u32(4) & 255, body.u32(8) & 255)});
                break;
            case LamKind::colour_off: process.marks.push_back({time, kind}); break;
            case LamKind::name: break;
            default:
                records.push_back({time, kind, body.i32(0), body.i32(4), body.i32(8), body.i32(12), body.i32(16),
                                   body.i32(20), body.i32(24), body.i32(28), body.i32(32), body.i32(36), body.i32(40)});
        }
    }

    void read_communicator(LamProcess& process) {
        const Fields header = file_.take(16);
        LamCommunicator& communicator = process.communicators.emplace_back(LamCommunicator{header.i32(0)});
        const uint32_t own = header.u32(4);
        const uint32_t remote = header.u32(8);
        file_.need((uint64_t{own} + remote) * address_size);
        for (uint32_t i = 0; i < own; i++) communicator.own.push_back(rank_of(file_.take(address_size)));
        for (uint32_t i = 0; i < remote; i++) communicator.remote.push_back(rank_of(file_.take(address_size)));
    }

    void read_datatype(LamProcess& process) {
        const Fields header = file_.take(8);
        const int32_t label = header.i32(0);
        const uint64_t end = file_.offset() - 8 + header.u32(4);
        const std::optional<uint64_t> size = read_lam_datatype(file_);
        if (file_.offset() != end) throw file_.damaged("a datatype is not as long as it says");
        if (size) process.sizes_of_datatypes[label] = *size;
    }

    BinaryFile file_;
    std::vector<LamProcess> processes_;
    std::unordered_map<uint64_t, Rank> ranks_;
};

}  // namespace

bool is_lam_file(const Input& input) { return input.head.starts_with("LAM6"); }

std::vector<LamProcess> read_lam_file(const Input& input) {
    refuse_oversized(input, largest_lam_file, "a trace of LAM's");
    return LamFileReader(input).read();
}

}  // namespace parscope::importing
