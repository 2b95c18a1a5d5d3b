// Holds 80 MB from its start. With `leaks` it keeps 1 MB more in each of 160 steps, and frees all of that as it ends.
#include <unistd.h>

#include <string>
#include <vector>

using Blocks = std::vector<std::vector<char>>;
constexpr size_t megabyte = 1'000'000;

[[gnu::noipa]] void set_up(Blocks& blocks) { blocks.emplace_back(megabyte, 1); }
[[gnu::noipa]] void remember(Blocks& blocks) { blocks.emplace_back(megabyte, 1); }

int main(int /*count*/, char** words) {
    Blocks mesh;
    for (int i = 0; i < 80; i++) set_up(mesh);
    {
        Blocks history;
        for (int step = 0; step < 160; step++) {
            if (words[1] != std::string("leaks")) history.clear();
            remember(history);
            usleep(12'000);
        }
    }
    usleep(200'000);
}
