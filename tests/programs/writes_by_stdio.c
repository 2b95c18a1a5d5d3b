// Writes 9,000 bytes by stdio and reads them back, and reads from a command.
#include "check.h"

int main(void) {
    static char text[9000];
    FILE* file = fopen("text", "w+");
    CHECK(file != NULL && fwrite(text, sizeof text, 1, file) == 1);
    CHECK(freopen("text", "r", file) != NULL && fread(text, sizeof text, 1, file) == 1 && fclose(file) == 0);
    CHECK((file = popen("echo", "r")) != NULL && getc(file) == '\n' && pclose(file) == 0);
}
