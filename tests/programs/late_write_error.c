// A file system with one file, which reports a write error once, at the next flush, as network file systems do. It
// prints how many flushes there were when the file is released.
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fuse.h>
#include <stdio.h>
#include <string.h>

static int flushes, is_pending;

static int describe(const char* path, struct stat* status, struct fuse_file_info* file) {
    *status = (struct stat){.st_nlink = 1, .st_mode = strcmp(path, "/") == 0 ? S_IFDIR | 0755 : S_IFREG | 0666};
    return 0;
}

static int accept_bytes(const char* path, const char* bytes, size_t size, off_t at, struct fuse_file_info* file) {
    is_pending = 1;
    return (int)size;
}

static int flush(const char* path, struct fuse_file_info* file) {
    const int error = is_pending ? -ENOSPC : 0;
    is_pending = 0;
    flushes++;
    return error;
}

static int release(const char* path, struct fuse_file_info* file) {
    printf("%d\n", flushes);
    flushes = 0;
    return fflush(stdout);
}

int main(int argc, char** argv) {
    const struct fuse_operations operations = {
        .getattr = describe, .write = accept_bytes, .flush = flush, .release = release};
    return fuse_main(argc, argv, &operations, NULL);
}
