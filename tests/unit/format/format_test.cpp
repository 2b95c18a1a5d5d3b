#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "error/error.hpp"
#include "store/format/events.hpp"
#include "store/format/folder.hpp"
#include "store/format/spans.hpp"
#include "store/format/wire.hpp"

namespace parscope::format {
namespace {

using schema::EventKind;
using schema::Needs;
using schema::PartKind;

auto fields_of(const Event& event) {
    return std::tuple(event.kind, event.site, event.start, event.end, event.busy, event.calls);
}

auto fields_of(const Part& part) {
    return std::tuple(part.kind, part.needs, part.peer, part.tag, part.number, part.communicator, part.bytes,
                      part.posted);
}

TEST(Spans, AreReadAsTheyWereWrittenAndTheirBlockHoldsThemAll) {
    std::mt19937_64 random(2);
    const auto fields = [](const Span& span) {
        return std::tuple(span.series, span.kind, span.start, span.end, span.value);
    };
    std::vector<Span> written;
    SpanWriter writer;
    for (Nanoseconds end = Nanoseconds{1} << 60; written.size() < 2000;
         end += static_cast<Nanoseconds>(random() % 5000) - 1000) {
        written.push_back({static_cast<uint32_t>(random()), static_cast<uint32_t>(random() % schema::max_span_kinds),
                           end - static_cast<Nanoseconds>(random() >> (20 + random() % 44)), end,
                           random() >> random() % 64});
        writer.add(written.back());
    }
    EXPECT_TRUE(std::ranges::equal(read_spans(writer.content()), written, {}, fields, fields));
    EXPECT_EQ(writer.block().first_ns, std::ranges::min(written, {}, &Span::start).start);
    EXPECT_EQ(writer.block().last_ns, std::ranges::max(written, {}, &Span::end).end);
}

TEST(Events, AreReadAsTheyWereWritten) {
    std::mt19937_64 random(1);
    const auto any = [&](unsigned bits) { return random() >> (63 - random() % bits); };
    std::vector<std::pair<Event, std::vector<Part>>> written;
    EventWriter writer;
    for (Nanoseconds time = Nanoseconds{1} << 60; written.size() < 5000;) {
        Event event{static_cast<EventKind>(random() % 3), SiteId(any(32)),
                    time + static_cast<Nanoseconds>(any(40)) - 1000};
        event.busy = static_cast<Nanoseconds>(any(40));
        time = event.end = event.start + event.busy + static_cast<Nanoseconds>(any(8));
        event.calls = event.kind == EventKind::call ? 1 : any(64);
        std::vector<Part> parts(event.kind == EventKind::call ? random() % 4 : 0);
        for (Part& part : parts) {
            const Nanoseconds earlier = written.empty() || random() % 2 == 0
                                            ? event.start - static_cast<Nanoseconds>(any(50))
                                            : written[random() % written.size()].first.start;
            part = {static_cast<PartKind>(random() % 9),
                    static_cast<Needs>(random() % 5),
                    Rank(any(30)) - 3,
                    static_cast<int32_t>(any(30)) - 2,
                    static_cast<uint32_t>(any(32)),
                    any(64),
                    any(64),
                    std::min(earlier, event.start)};
        }
        writer.add(event, parts);
        written.emplace_back(event, parts);
    }
    EventReader reader;
    reader.open(writer.content());
    EventBatch batch;
    size_t place = 0;
    for (const auto& [expected, its_parts] : written) {
        if (place == batch.size) {
            ASSERT_TRUE(reader.read(batch));
            place = 0;
        }
        const Event& event = batch.events.at(place);
        const std::span parts = batch.parts_of(place++);
        ASSERT_EQ(fields_of(event), fields_of(expected));
        ASSERT_EQ(parts.size(), its_parts.size());
        for (size_t i = 0; i < parts.size(); i++) ASSERT_EQ(fields_of(parts[i]), fields_of(its_parts[i]));
    }
    EXPECT_EQ(place, batch.size);
    EXPECT_FALSE(reader.read(batch));
}

TEST(Wire, SkipsFieldsOfALaterVersionAndRefusesOthersOfTheWrongType) {
    Tail tail;
    EXPECT_TRUE(decode(encode(Tail{42}) + "\x7a\x03new", tail));
    EXPECT_EQ(tail.follows, 42);
    EXPECT_FALSE(decode("\x0a\x03new", tail));
}

class NodeFile : public testing::Test {
protected:
    void SetUp() override {
        std::string name = std::filesystem::temp_directory_path() / "format-XXXXXX";
        folder = mkdtemp(name.data());
        log = node_log(folder, "../a node");
    }
    void TearDown() override { remove_all(folder); }

    static std::string snapshot(const std::string& text) {
        return make_frame(FrameKind::events, "e") + make_frame(FrameKind::update, text);
    }

    std::string readings() const {
        std::string found;
        for (const StoredFrame& frame : read_node_frames(log).frames)
            if (frame.place.kind == FrameKind::update) found += frame.file->content(frame.place).value_or("?");
        return found;
    }

    void store(const std::string& kept, const std::string& tail) const {
        NodeWriter writer(log);
        ASSERT_TRUE(writer.add(snapshot(kept)));
        ASSERT_TRUE(writer.store(tail.empty() ? "" : snapshot(tail)));
    }

    void overwrite(uint64_t offset, char byte) const {
        std::fstream(log).seekp(static_cast<std::streamoff>(offset)).put(byte);
    }

    Path folder;
    Path log;
};

TEST_F(NodeFile, StaysInItsFolderWhateverTheNodeIsCalled) {
    store("a", "");
    EXPECT_EQ(node_logs(folder), std::vector{log});
}

TEST_F(NodeFile, ATailCountsOnlyUntilTheLogGrows) {
    store("a", "b");
    EXPECT_EQ(readings(), "ab");
    std::ofstream(log, std::ios::app) << snapshot("c");
    EXPECT_EQ(readings(), "ac");
}

TEST_F(NodeFile, ALaterCollectorKeepsTheTailAndDropsWhatWasTorn) {
    store("a", "b");
    std::ofstream(log, std::ios::app) << snapshot("torn").substr(0, 50);
    store("c", "");
    EXPECT_EQ(readings(), "abc");
}

TEST_F(NodeFile, CutAnywhereItLosesOnlyItsLastReading) {
    store("a", "");
    const uint64_t first = file_size(log);
    store("b", "");
    for (uint64_t size = file_size(log); size-- > 0;) {
        resize_file(log, size);
        ASSERT_EQ(readings(), size >= first ? "a" : "") << size;
    }
}

TEST_F(NodeFile, AChangedByteIsNoticed) {
    store("a", "");
    overwrite(file_size(log) - 1, 'z');
    EXPECT_EQ(readings(), "?");
}

TEST_F(NodeFile, ALaterVersionIsRefused) {
    store("a", "");
    overwrite(8, format_version + 1);
    EXPECT_THROW(readings(), Error);
}

}  // namespace
}  // namespace parscope::format
