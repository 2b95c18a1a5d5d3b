#include "import/legacy/clog2_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace parscope::importing {
namespace {

constexpr size_t clog2_preamble_size = 1024;

// Each name and each value ends in a zero byte.
class Preamble {
public:
    explicit Preamble(std::string_view bytes) {
        for (size_t end = 0; (end = bytes.find('\0')) != bytes.npos; bytes.remove_prefix(end + 1))
            words_.push_back(bytes.substr(0, end));
    }

    std::string_view text(std::string_view name, ptrdiff_t distance = 1) const {
        const auto found = std::ranges::find(words_, name);
        return words_.end() - found > distance ? found[distance] : "";
    }

    // Or -1.
    int64_t number(std::string_view name, ptrdiff_t distance = 1) const {
        const std::string_view digits = text(name, distance);
        int32_t number = -1;
        std::from_chars(digits.begin(), digits.end(), number);
        return number;
    }

private:
    std::vector<std::string_view> words_;
};

}  // namespace

bool is_clog2_file(const Input& input) { return input.head.starts_with("CLOG-0"); }

Clog2File::Clog2File(const Input& input)
    : file_(input, std::endian::big, "MPE completes its log in MPI_Finalize or MPE_Finish_log.") {
    read_preamble(input.path.string());
}

void Clog2File::read_preamble(const std::string& name) {
    const Fields fields = file_.take(clog2_preamble_size);
    if (fields.text(0, 12) != "CLOG-02.44")
        throw Error(name + " is not of version 2.44 of CLOG2, which MPE has written since 2007",
                    "Record the job again with a later MPE.");
    const Preamble preamble(fields.bytes);
    const std::string_view is_big_endian = preamble.text("is_big_endian=");
    const int64_t block_size = preamble.number("block_size=");
    world_size_ = static_cast<int32_t>(preamble.number("max_comm_world_size="));
    if ((is_big_endian != "TRUE " && is_big_endian != "FALSE") || block_size <= 0 || world_size_ <= 0)
        throw damaged("its preamble lacks the byte order, the size of a block or the number of ranks");
    file_.set_order(is_big_endian == "FALSE" ? std::endian::little : std::endian::big);
    is_merged_ = preamble.text("is_finalzed=") == "TRUE ";  // so spelt
    block_size_ = block_size;
    block_end_ = clog2_preamble_size + block_size_;

    // The table comes last, so a file that was cut is known at once.
    const char* table = "commtable_fptr=";
    const int64_t table_at = preamble.number(table) * preamble.number(table, 2) + preamble.number(table, 3);
    if (table_at <= 0) file_.need(UINT64_MAX);
    constexpr uint64_t row_size = 40;
    file_.seek(table_at);
    file_.need(row_size * file_.take(4).u32(0));
    file_.seek(clog2_preamble_size);
}

bool Clog2File::next(Clog2Record& record) {
    constexpr size_t header_size = 24;
    constexpr std::array<size_t, 12> body_sizes{0, 0, 112, 104, 40, 8, 40, 24, 16, 48, 48, 8};
    while (true) {
        const Fields header = file_.take(header_size);
        const uint32_t kind = header.u32(20);
        if (kind >= body_sizes.size()) throw damaged("a record is of no known kind");
        const double time = header.real(0);
        record = {0, header.i32(8), header.i32(12), header.i32(16), static_cast<Clog2Kind>(kind)};
        record.body = file_.take(body_sizes[kind]);
        if (file_.offset() > block_end_) throw damaged("a record goes beyond its block");
        if (record.kind == Clog2Kind::end_of_log) return false;
        if (record.kind == Clog2Kind::end_of_block) {
            file_.seek(std::exchange(block_end_, block_end_ + block_size_));
            continue;
        }
        // Merging has applied them.
        if (record.kind == Clog2Kind::time_shift && !is_merged_) shift_ = record.body.real(0);
        const double nanoseconds = (time + shift_) * 1e9;
        if (!(std::abs(nanoseconds) < 4e18)) throw damaged("a time is out of all range");
        record.time = static_cast<Nanoseconds>(nanoseconds);
        return true;
    }
}

}  // namespace parscope::importing
