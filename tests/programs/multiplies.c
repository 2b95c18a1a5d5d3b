// Multiplies matrices for 0.3 s of CPU time.
#include <time.h>

enum { order = 300 };
static double a[order * order], product[order * order];

void dgemm_(char*, char*, int*, int*, int*, double*, double*, int*, double*, int*, double*, double*, int*);

int main(void) {
    int n = order;
    double one = 1, zero = 0;
    for (int i = 0; i < n * n; i++) a[i] = i % 7 + 1;
    while (clock() < 0.3 * CLOCKS_PER_SEC) dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, product, &n);
}
