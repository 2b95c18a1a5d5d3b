// Some ranks of a world, as runs of neighbours, so that "all but one" takes no room.
#pragma once

#include <string>
#include <vector>

#include "schema/units.hpp"

namespace parscope::analysis {

class RankSet {
public:
    using Run = std::pair<Rank, Rank>;  // ends included

    // In any order, and they may overlap or be empty.
    explicit RankSet(std::vector<Run> runs = {});

    bool empty() const { return size_ == 0; }
    size_t size() const { return size_; }
    Rank front() const { return runs_.front().first; }
    const std::vector<Run>& runs() const { return runs_; }

    // Such as "0-3, 7". After a hundred runs it gives only the number of the rest.
    const std::string& text() const { return text_; }

private:
    std::vector<Run> runs_;
    size_t size_ = 0;
    std::string text_;
};

}  // namespace parscope::analysis
