// Reports 13 tasks that are under way, and 20,000 blocks of which every fourth column is in another state.
#include <parscope.h>
#include <stdio.h>

int main(void) {
    for (int task = 0; task < 13; task++) {
        char name[16];
        snprintf(name, sizeof name, "task %d", task);
        parscope_progress(name, 1, 2);
    }
    parscope_blocks("A", 100, 200);
    for (int row = 0; row < 100; row++)
        for (int column = 0; column < 200; column++)
            parscope_block_state("A", row, column, column % 4 == 0 ? "sent" : "done");
    return 0;
}
