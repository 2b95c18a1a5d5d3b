// No MPI. Build with -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64. Uses and removes files in the current directory.
// Right bytes written/read: stdio.txt 1600/1600 (fprintf, fputs, fputc, fwrite; fscanf, fgets, fread); stream.txt
// 100000/100000 (ofstream, ifstream); vector.dat 350/350 (openat, pwrite, writev on a dup; readv, pread, then a read
// of 0 at the end); temp_XXXXXX 64/0 (mkstemp); and 9/0 for a file whose name has quotes, a backslash, a newline,
// markup and a byte that is not UTF-8. The thread's name is awkward too. Every report must stay well formed.
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "check.h"

static char data[1000];

static void expect_size_and_remove(const char* name, off_t size) {
    struct stat info;
    CHECK(stat(name, &info) == 0 && info.st_size == size && unlink(name) == 0);
}

static void by_stdio() {
    FILE* file = std::fopen("stdio.txt", "w");
    CHECK(file != nullptr);
    for (int i = 0; i < 100; i++) std::fprintf(file, "%04d\n", i);
    std::fputs((std::string(99, 'a')).c_str(), file);
    std::fputc('\n', file);
    CHECK(std::fwrite(data, 10, 100, file) == 100 && std::fclose(file) == 0);

    CHECK((file = std::fopen("stdio.txt", "r")) != nullptr);
    for (int i = 0, value; i < 100; i++) CHECK(std::fscanf(file, "%d\n", &value) == 1 && value == i);
    CHECK(std::fgets(data, sizeof data, file) != nullptr && data[98] == 'a');
    CHECK(std::fread(data, 10, 100, file) == 100 && std::fclose(file) == 0);
    expect_size_and_remove("stdio.txt", 1600);
}

static void by_streams() {
    {
        std::ofstream out("stream.txt");
        for (int i = 0; i < 10000; i++) out << "123456789\n";
    }
    std::ifstream in("stream.txt");
    int lines = 0;
    for (std::string line; std::getline(in, line);) lines++;
    CHECK(lines == 10000);
    expect_size_and_remove("stream.txt", 100000);
}

static void by_descriptors() {
    struct stat info;
    iovec parts[2] = {{data, 100}, {data + 100, 200}};
    umask(0);
    const int fd = openat(AT_FDCWD, "vector.dat", O_RDWR | O_CREAT | O_TRUNC, 0640), copy = dup(fd);
    CHECK(fstat(fd, &info) == 0 && (info.st_mode & 0777) == 0640);
    CHECK(pwrite(fd, data, 50, 300) == 50 && close(fd) == 0 && writev(copy, parts, 2) == 300);
    CHECK(lseek(copy, 0, SEEK_SET) == 0 && readv(copy, parts, 2) == 300 && pread(copy, data, 1000, 300) == 50);
    CHECK(lseek(copy, 0, SEEK_END) == 350 && read(copy, data, 1000) == 0 && close(copy) == 0);
    expect_size_and_remove("vector.dat", 350);

    char temporary[] = "temp_XXXXXX";
    const int temp = mkstemp(temporary);
    CHECK(write(temp, data, 64) == 64 && close(temp) == 0);
    expect_size_and_remove(temporary, 64);
}

static void with_awkward_names() {
    const char* name = "a \"b\" 'c' \\d\n<i>&,;%s\t\xc3\xa9\xff.dat";
    CHECK(pthread_setname_np(pthread_self(), "x) \"y\"\n<\\\xff") == 0);
    const int fd = creat(name, 0600);
    CHECK(write(fd, data, 9) == 9 && close(fd) == 0);
    expect_size_and_remove(name, 9);
}

int main() {
    by_stdio();
    by_streams();
    by_descriptors();
    with_awkward_names();
    std::puts("ok");
}
