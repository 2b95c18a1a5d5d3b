// Spends three parts of its time in `factorise` of hidden_work.c, one in `substitute`, and one in itself.
#include <stdlib.h>

double factorise(long steps);
double substitute(long steps);

static volatile double sum;

__attribute__((noipa)) static void advance(long steps) {
    for (long i = 0; i < steps; i++) sum += 1;
    sum += factorise(steps);
}

int main(int count, char** arguments) {
    const long steps = count > 1 ? atol(arguments[1]) : 30000000;
    advance(steps);
    sum += substitute(steps);
}
