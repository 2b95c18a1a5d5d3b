#include "analysis/table/table.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "analysis/table/grouping.hpp"
#include "error/error.hpp"
#include "error/regex.hpp"
#include "report/text/render.hpp"

namespace parscope::table {
namespace {

using namespace text;

Table times(By by) {
    const std::vector<Where> ranks = {{"a", 0, 0}, {"a", 0, 1}, {"b", 0, 2}};
    Grouping grouping({{"name"}, {"time_s", Unit::seconds, Combine::sum}}, by, ranks, "time_s");
    grouping.add(ranks[0], {"f", 1.0});
    grouping.add(ranks[0], {"f", 4.0});
    grouping.add(ranks[1], {"f", 1.0});
    grouping.add(ranks[2], {"operator()", null});
    return grouping.finish({{"time_s", true}});
}

std::string csv_of(Table table, const Selection& selection = {}) {
    select_rows(table, selection);
    return as_csv(table, selection);
}

TEST(Grouping, ARankWithoutARowCountsAsZeroAndWhatWasNotMeasuredStaysEmpty) {
    EXPECT_EQ(csv_of(times(By::nothing)), "name,time_s,min_s,mean_s,max_s,max_rank\nf,6,0,2,5,0\noperator(),,,,,\n");
}

TEST(Grouping, ANodesSpreadIsOverItsOwnRanks) {
    EXPECT_EQ(csv_of(times(By::node), {.top = 1}), "node,name,time_s,min_s,mean_s,max_s,max_rank\na,f,6,1,3,5,0\n");
}

TEST(Selection, NullsComeLastInEitherDirection) {
    EXPECT_EQ(csv_of(times(By::rank), {.sort = {"time_s:asc"}, .columns = {"rank"}}), "rank\n1\n0\n2\n");
    EXPECT_EQ(csv_of(times(By::rank), {.sort = {"time_s"}, .columns = {"rank"}}), "rank\n0\n1\n2\n");
}

TEST(Selection, MatchesAnExpressionOrItsVeryText) {
    for (const char* match : {"^OPER", "operator("})
        EXPECT_EQ(csv_of(times(By::nothing), {.match = match, .columns = {"name"}}), "name\noperator()\n");
    EXPECT_THROW(csv_of(times(By::nothing), {.match = "other("}), Error);
}

TEST(Selection, TakesPerlsClassesAndPosixs) {
    const Table table{.columns = {{"name"}}, .rows = {{"step 12"}, {"step x"}, {std::string(1'000'000, 'x')}}};
    for (const char* match : {R"(^.*\s\d+$)", "[[:digit:]]{2}"})
        EXPECT_EQ(csv_of(table, {.match = match}), "name\nstep 12\n");
}

TEST(Regex, TellsAnEmptyGroupFromOneThatTookNoPart) {
    const Regex regex(R"((\d+)( of \d+)?())");
    EXPECT_EQ(regex.group_count(), 3);
    EXPECT_EQ(regex.search("step 12"), Regex::Groups({"12", "12", std::nullopt, ""}));
    EXPECT_FALSE(regex.search({}));
}

TEST(Rendering, JsonKeepsTheTypesOfNumbers) {
    const Table table{.columns = {{"a"}, {"b"}, {"c"}, {"d"}}, .rows = {{2.0, integer(2), 1e-7, HUGE_VAL}}};
    EXPECT_EQ(as_json(table, {}), "[\n{\"a\":2.0,\"b\":2,\"c\":1e-07,\"d\":null}\n]\n");
}

// The test runs in the locale C.
TEST(Words, TakeAsManyColumnsAsOnATerminal) {
    EXPECT_EQ(padded("計算", 5), "計算 ");
    EXPECT_EQ(width_of("e\u0301µ█"), 3);
    EXPECT_EQ(shortened("計算領域", 6), "計算…");
    EXPECT_EQ(shortened_in_front("計算領域", 6), "…領域");
    EXPECT_EQ(shortened_in_front("abcdef", 4), "…def");
    EXPECT_EQ(cut_off("\x1b[1m計算\x1b[0m 領域", 8), "\x1b[1m計算\x1b[0m…\x1b[0m");
}

TEST(Rendering, ForeignTextStaysText) {
    const Table table{.columns = {{"name"}}, .rows = {{"=cmd(\"x\")"}, {"a\x1b[2J\n\xff"}}};
    EXPECT_EQ(as_csv(table, {}), "name\n\"'=cmd(\"\"x\"\")\"\n\"a\x1b[2J\n\ufffd\"\n");
    EXPECT_EQ(as_json(table, {}), "[\n{\"name\":\"=cmd(\\\"x\\\")\"},\n{\"name\":\"a\\u001b[2J\\n\ufffd\"}\n]\n");
    EXPECT_EQ(as_text(table, {}, {}), "name\n=cmd(\"x\")\na\\x1b[2J\\n\\xff\n");
}

TEST(Rendering, TextMarksEstimatesAndLeavesOutEmptyColumns) {
    const Table table{.columns = {{"time_s", Unit::seconds, Combine::sum, "estimated"},
                                  {"file"},
                                  {.name = "estimated", .is_shown = false}},
                      .rows = {{1.5, null, true}, {12.0, null, false}}};
    EXPECT_EQ(as_text(table, {}, {}), "time_s\n~1.500\n12.000\n~ marks an estimate.\n");
}

TEST(Words, RoundWithoutGainingADigit) {
    EXPECT_EQ(format_duration(0.0009996), "1.00 ms");
    EXPECT_EQ(format_duration(9.996), "10.0 s");
    EXPECT_EQ(format_size(999'600), "1.00 MB");
    EXPECT_EQ(percent(0.996), "99.6%");
    EXPECT_EQ(with_commas(-123'456), "-123,456");
    EXPECT_EQ(ranges({7, 1, 0, 2, 2}), "0-2, 7");
    EXPECT_EQ(shortened("größer", 4), "grö…");
}

}  // namespace
}  // namespace parscope::table
