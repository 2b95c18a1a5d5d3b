// Frees what `malloc` gave with an allocator's own function, -DRELEASE=NAME.
#include <stdlib.h>

void RELEASE(void* block, int no_flags);

int main(void) {
    void* volatile block = malloc(1 << 20);
    RELEASE(block, 0);
}
