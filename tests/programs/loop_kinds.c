// Loops of known kinds. Each argument names a function, which is then called for SECONDS of CPU time.
//   loop_kinds SECONDS NAME...
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noinline))
enum { small = 1024, side = 3000, large = side * side };

double *a, *b, *c;
float singles[small];
int places[small];
volatile double sink;

KEPT void stream(double* __restrict to, const double* __restrict one, const double* __restrict other, long n) {
    for (long i = 0; i < n; i++)  // stream
        to[i] = one[i] + 3 * other[i];
}

KEPT double columns(const double* matrix, int n) {
    double sum = 0;
    for (int column = 0; column < n; column++)  // columns outer
        for (int row = 0; row < n; row++)       // columns inner
            sum += matrix[(long)row * n + column];
    return sum;
}

KEPT void polynomial(double* x, int n) {
    for (int i = 0; i < n; i++)  // polynomial
        x[i] = ((((x[i] * .1 + .2) * x[i] + .1) * x[i] + .05) * x[i] + .1) * x[i] + .1;
}

KEPT void roots(float* x, int n) {
    for (int i = 0; i < n; i++)  // roots
        x[i] = 2 / sqrtf(x[i] + 1) + x[i] * .25f;
}

KEPT double scattered(const double* x, const int* at, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)  // scattered
        sum += x[at[i]];
    return sum;
}

// Its cases are reached only by a table, and it may call a function that never returns.
KEPT double choices(const int* at, int n) {
    double x = 1;
    for (int i = 0; i < n; i++) {  // choices
        switch (at[i] & 7) {
            case 0: x += 2; break;
            case 1: x *= .5; break;
            case 2: x = 3 / (x + 1); break;
            case 3: x = x * x * .01; break;
            case 4: x = cos(x) + 1; break;
            case 5: x = 1 / (2 + x); break;
            case 6:
                if (x < 0) abort();
                break;
        }
    }
    return x;
}

KEPT void perform(const char* name, int n, int order) {
    if (!strcmp(name, "stream")) stream(a, b, c, (long)order * order);
    if (!strcmp(name, "columns")) sink = columns(b, order);
    if (!strcmp(name, "stream") || !strcmp(name, "columns")) return;
    for (int again = 0; again < 500; again++) {  // again
        if (name[0] == 'p') polynomial(a, n);
        if (name[0] == 'r') roots(singles, n);
        if (name[0] == 's') sink = scattered(b, places, n);
        if (name[0] == 'c') sink = choices(places, n);
    }
}

int main(int count, char** words) {
    volatile int n = small, order = side;
    size_t bytes = small * sizeof(double);
    for (int word = 2; word < count; word++)
        if (!strcmp(words[word], "stream") || !strcmp(words[word], "columns")) bytes = large * sizeof(double);
    a = memset(malloc(bytes), 0, bytes), b = memset(malloc(bytes), 0x3f, bytes), c = memset(malloc(bytes), 0x3f, bytes);
    for (int i = 0; i < small; i++) places[i] = i * 7 % small;
    puts("begun");
    fflush(stdout);
    for (int word = 2; word < count; word++)
        for (const clock_t end = clock() + atof(words[1]) * CLOCKS_PER_SEC; clock() < end;)
            perform(words[word], n, order);
}
