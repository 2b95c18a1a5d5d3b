#include "import/gprof/gmon_file.hpp"

#include <fmt/core.h>

namespace parscope::importing {
namespace {

class GmonReader {
public:
    GmonReader(const Input& input, size_t address_size, std::endian order)
        : file_(input, order, "Was the disk full, or the program killed as it ended?"), address_size_(address_size) {}

    GmonFile read() {
        enum Tag { histogram, arc, basic_blocks };
        if (const uint32_t version = file_.take(header_size).u32(4); version != 1)
            throw file_.damaged(version == 1U << 24 ? "its byte order is not the program's"
                                                    : fmt::format("its version is {}, not 1", version));
        do {
            switch (file_.take(1).bytes[0]) {
                case histogram: read_histogram(); break;
                case arc: gmon_.arcs.push_back({address(), address(), file_.take(4).u32(0)}); break;
                case basic_blocks: skip_basic_blocks(); break;
                default: throw file_.damaged("a record is of no known kind");
            }
        } while (file_.left() > 0);
        return std::move(gmon_);
    }

private:
    static constexpr size_t header_size = 20;

    uint64_t address() { return address_size_ == 4 ? file_.take(4).u32(0) : file_.take(8).u64(0); }

    void read_histogram() {
        GmonFile::Histogram histogram{address(), address()};
        const Fields fields = file_.take(24);
        histogram.size = fields.u32(0);
        const uint32_t rate = fields.u32(4);
        if (fields.text(8, 15) != "seconds" || rate == 0 || rate > 1'000'000'000)
            throw file_.damaged(fmt::format("it has no histogram of seconds for {}-bit addresses", 8 * address_size_));
        if (histogram.size == 0 || histogram.low >= histogram.high) throw file_.damaged("a histogram covers nothing");
        if (gmon_.ticks_per_second != 0 && gmon_.ticks_per_second != rate)
            throw file_.damaged("its histograms have different rates");
        gmon_.ticks_per_second = rate;
        file_.need(uint64_t{2} * histogram.size);
        for (uint32_t number = 0; number < histogram.size; number++)
            if (const uint16_t ticks = file_.take(2).u16(0)) histogram.bins.push_back({number, ticks});
        gmon_.histograms.push_back(std::move(histogram));
    }

    void skip_basic_blocks() {
        const uint64_t count = file_.take(4).u32(0);
        file_.seek(file_.offset() + count * 2 * address_size_);
        gmon_.basic_blocks += count;
    }

    BinaryFile file_;
    size_t address_size_;
    GmonFile gmon_;
};

}  // namespace

bool is_gmon_file(const Input& input) { return input.head.starts_with("gmon"); }

GmonFile read_gmon_file(const Input& input, size_t address_size, std::endian order) {
    refuse_oversized(input, largest_gmon_file, "a file of gprof's");
    return GmonReader(input, address_size, order).read();
}

}  // namespace parscope::importing
