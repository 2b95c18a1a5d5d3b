// Waits for a line, and then makes as many brief regions and as many long ones as its two arguments say.
#include <parscope.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
    if (argc != 3 || puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF) return 1;
    for (int i = atoi(argv[1]); i > 0; i--) {
        parscope_begin("brief");
        parscope_end();
    }
    for (int i = atoi(argv[2]); i > 0; i--) {
        parscope_begin("long");
        usleep(200);
        parscope_end();
    }
    return puts("done") < 0 || fflush(stdout) != 0 || getchar() == EOF;
}
