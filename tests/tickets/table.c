// Two threads compute while they hold a mutex. Usage: table [cured]
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static double table;

__attribute__((noinline)) double new_entry(int terms) {
    volatile double entry = 0;
    for (int i = 0; i < terms; i++) entry = entry * .5 + 1;
    return entry;
}

__attribute__((noinline)) void update_table(int terms) {
    pthread_mutex_lock(&table_lock);
    table += new_entry(terms);
    pthread_mutex_unlock(&table_lock);
}

static void* work(void* cured) {
    for (int i = 0; i < 10000; i++) {
        new_entry(cured ? 22000 : 2000);
        update_table(cured ? 0 : 20000);
    }
    return NULL;
}

int main(int argc, char** argv) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, argc > 1 ? argv[1] : NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    printf("%g\n", table);
}
