// It needs no headers, so it can be built for any C library and word size.
int puts(const char* text);
void exit(int status);

int main(void) { exit(puts("ok") < 0); }
