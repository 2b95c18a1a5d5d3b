#include "record/collector/sources/mounts.hpp"

#include <gtest/gtest.h>

#include <cstring>

namespace parscope::collector {
namespace {

template <class Number>
void put(std::string& bytes, size_t offset, Number number) {
    bytes.resize(std::max(bytes.size(), offset + sizeof number));
    memcpy(&bytes[offset], &number, sizeof number);
}

std::string plain_layout(uint16_t stripes, uint32_t size) {
    std::string layout(32, '\0');
    put<uint32_t>(layout, 0, 0x0BD10BD0);
    put(layout, 24, size);
    put(layout, 28, stripes);
    return layout;
}

TEST(Mounts, APathBelongsToTheDeepestAndLatestMountAboveIt) {
    const std::vector<Mount> mounts = parse_mounts(
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "2 1 0:5 / /scratch rw shared:7 - autofs auto rw\n"
        "3 2 0:6 / /scratch rw shared:8 master:1 - lustre 10.0.0.1@o2ib:/fs rw\n"
        "a broken line -\n"
        "4 1 0:7 / /my\\040disk rw - nfs4 server:/a\\040b rw\n");
    EXPECT_EQ(mount_of(mounts, "/scratch/run/out")->type, "lustre");
    EXPECT_EQ(mount_of(mounts, "/scratch")->type, "lustre");
    EXPECT_EQ(mount_of(mounts, "/scratch2/out")->type, "ext4");
    EXPECT_EQ(mount_of(mounts, "/my disk/out")->source, "server:/a b");
    EXPECT_EQ(mount_of(mounts, "relative"), nullptr);
}

TEST(Mounts, AControlGroupKeepsItsTopAndItsControllers) {
    const std::vector<Mount> mounts =
        parse_mounts("32 20 0:28 /my\\040box /sys/fs/cgroup/memory ro shared:3 - cgroup cgroup rw,memory\n");
    ASSERT_EQ(mounts.size(), 1U);
    EXPECT_EQ(mounts[0].top, "/my box");
    EXPECT_EQ(mounts[0].options, "rw,memory");
}

TEST(Stripes, AProgressiveLayoutShowsItsWidestPartInUse) {
    EXPECT_EQ(parse_stripes(plain_layout(8, 1 << 20)), (Stripes{8, 1 << 20}));
    std::string layout(32 + 3 * 48, '\0');
    put<uint32_t>(layout, 0, 0x0BD60BD0);
    put<uint16_t>(layout, 14, 3);
    for (size_t part = 0; part < 3; part++) {
        put<uint32_t>(layout, 32 + 48 * part + 4, part < 2 ? 0x10 : 0);
        put<uint32_t>(layout, 32 + 48 * part + 24, layout.size());
        layout += plain_layout(1 << 2 * part, 4 << 20);
    }
    EXPECT_EQ(parse_stripes(layout), (Stripes{4, 4 << 20}));
    for (size_t size = 0; size < 32 + 3 * 48 + 32; size++) EXPECT_FALSE(parse_stripes(layout.substr(0, size))) << size;
}

}  // namespace
}  // namespace parscope::collector
