// Routines that have regions of their own names, within them and around them.
#include <parscope.h>

volatile int work;

void assemble(void) {
    parscope_begin("assemble");
    work++;
    parscope_end();
}

void solve(void) { work++; }

int main(void) {
    assemble();
    assemble();
    parscope_begin("solve");
    for (int i = 0; i < 3; i++) solve();
    parscope_end();
    solve();
}
