// Two threads or processes that each work for 0.3 s: threads|processes shared|own. With `shared` they hold one lock
// meanwhile.
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parts.h"

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

__attribute__((noipa)) static void* update_table(void* mutex) {
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(mutex);
        compute(0.003);
        pthread_mutex_unlock(mutex);
    }
    return NULL;
}

__attribute__((noipa)) static void update_file(const char* path) {
    const int file = open(path, O_CREAT | O_RDWR, 0600);
    for (int i = 0; i < 100; i++) {
        CHECK(flock(file, LOCK_EX) == 0);
        compute(0.003);
        CHECK(flock(file, LOCK_UN) == 0);
    }
}

int main(int count, char** words) {
    CHECK(count == 3);
    const int apart = words[2][0] == 'o';
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        if (words[1][0] == 't') {
            CHECK(pthread_create(&threads[i], NULL, update_table, &mutexes[i * apart]) == 0);
        } else if (fork() == 0) {
            update_file(i * apart ? "second.lock" : "first.lock");
            return 0;
        }
    }
    for (int i = 0; i < 2; i++) CHECK(words[1][0] == 't' ? pthread_join(threads[i], NULL) == 0 : wait(NULL) > 0);
}
