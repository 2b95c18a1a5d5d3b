// What the tables and the rules make of loops on CPUs that this machine may not have.
#include "analysis/rules.hpp"

#include <gtest/gtest.h>

#include "analysis/code/loops.hpp"
#include "analysis/made_up_run.hpp"
#include "analysis/table/rows.hpp"

namespace parscope::analysis {
namespace {

using schema::InstructionSet;

model::Run two_seconds_of(made_up::Run& made) {
    made.compute_all("kernel", 2000 * made_up::ms);
    return model::load_run(made.finish());
}

// Two ranks on two nodes spend two seconds in one loop, which is dense with NEON's arithmetic.
class OneLoop : public testing::Test {
protected:
    OneLoop() {
        const auto kernel = std::ranges::find_if(run.code.locations, [&](const model::Location& location) {
            return run.code.name_of(location.places.front().function) == "kernel";
        });
        const auto location = static_cast<uint32_t>(kernel - run.code.locations.begin());
        run.code.decoded = {{.locations = {LocationId(location)},
                             .innermost_loops = {1},
                             .loops = {{.location = LocationId(location),
                                        .is_innermost = true,
                                        .instructions = 14,
                                        .arithmetic = 10,
                                        .vector_arithmetic = 10,
                                        .vector_bits = 128,
                                        .element_bits = 64,
                                        .accesses = 2,
                                        .pattern = schema::Pattern::contiguous,
                                        .instruction_set = InstructionSet::neon}}}};
    }

    void give_nodes(uint32_t sve_bits, uint32_t others_sve_bits) {
        for (model::Segment& segment : run.segments) {
            segment.node.sve_bits = std::exchange(sve_bits, others_sve_bits);
            segment.node.instruction_set = segment.node.sve_bits != 0 ? InstructionSet::sve : InstructionSet::neon;
        }
    }

    void use_sve() {
        run.code.decoded[0].loops[0].is_scalable = true;
        run.code.decoded[0].loops[0].instruction_set = InstructionSet::sve;
    }

    rules::Finding found(const char* rule) const {
        const Analysis analysis(run);
        const Query query{analysis};
        const rules::Findings findings = rules::rule_named(rule).apply(rules::Evidence(query));
        return findings.empty() ? rules::Finding() : findings.front();
    }

    // -1 for null.
    std::pair<double, double> widths() const {
        const Analysis analysis(run);
        const table::Rows loops(tables::loops(Query{analysis}));
        const auto bits = [&](const char* column) { return loops.has(column, 0) ? loops.number(column, 0) : -1; };
        return {bits("vector_bits"), bits("cpu_vector_bits")};
    }

    made_up::Run made{2, 2};
    model::Run run = two_seconds_of(made);
};

TEST_F(OneLoop, SveHasTheWidthOfItsNodesIfTheyAgree) {
    use_sve();
    give_nodes(256, 256);
    EXPECT_EQ(widths(), std::pair(256.0, 256.0));
    give_nodes(256, 512);
    EXPECT_EQ(widths(), std::pair(-1.0, -1.0));
}

TEST_F(OneLoop, NodesOfTwoArchitecturesHaveNoWidthInCommon) {
    give_nodes(0, 512);
    EXPECT_EQ(widths(), std::pair(128.0, 128.0));
    run.segments.front().node.instruction_set = InstructionSet::avx2;
    EXPECT_EQ(widths(), std::pair(128.0, -1.0));
}

TEST_F(OneLoop, NeonIsNarrowOnlyBesideSveOf512Bits) {
    for (const uint32_t bits : {0, 128, 256}) {
        give_nodes(bits, bits);
        EXPECT_EQ(found("narrow_vectors").title, "") << bits;
    }
    give_nodes(512, 512);
    EXPECT_EQ(found("narrow_vectors").title, "app uses vectors of 128 bits, and this CPU has 512");
    EXPECT_NE(found("narrow_vectors").advice.find("-O3 -mcpu=native, or use a build for SVE"), std::string::npos);
    use_sve();
    EXPECT_EQ(found("narrow_vectors").title, "");
}

TEST_F(OneLoop, AnUnoptimisedBuildIsToldTheFlagsOfItsProcessor) {
    run.code.decoded[0].is_unoptimised = true;
    give_nodes(0, 0);
    EXPECT_NE(found("unoptimised_build").advice.find("-O3 -mcpu=native"), std::string::npos);
    for (model::Segment& segment : run.segments) segment.node.instruction_set = InstructionSet::avx2;
    EXPECT_NE(found("unoptimised_build").advice.find("-O3 -march=native"), std::string::npos);
}

}  // namespace
}  // namespace parscope::analysis
