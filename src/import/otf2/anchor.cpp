#include "import/otf2/anchor.hpp"

#include <algorithm>

namespace parscope::importing {
namespace {

// Every file begins with the byte 3 and one that gives the byte order.
bool has_chunk_header(std::string_view head) { return head.starts_with("\x03\x42") || head.starts_with("\x03\x23"); }

bool is_anchor(std::string_view head) { return has_chunk_header(head) && head.substr(2).starts_with("OTF2"); }

}  // namespace

std::vector<std::filesystem::path> anchors_in(const Input& input) {
    if (is_anchor(input.head)) return {input.path};
    std::vector<std::filesystem::path> anchors;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(input.path, error))
        if (entry.path().extension() == ".otf2" && entry.is_regular_file(error) &&
            is_anchor(open_input(entry.path()).head))
            anchors.push_back(entry.path());
    std::ranges::sort(anchors);
    return anchors;
}

bool is_part_of_otf2(const Input& input) {
    const std::filesystem::path extension = input.path.extension();
    return !anchors_in(input).empty() || (has_chunk_header(input.head) && (extension == ".def" || extension == ".evt"));
}

}  // namespace parscope::importing
