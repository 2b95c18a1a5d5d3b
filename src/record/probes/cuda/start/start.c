// Starts CUDA, for `parscope doctor`. It exits with what cuInit returned, at most 254, or with 255 without a driver.
#include <dlfcn.h>
#include <unistd.h>

int main(void) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*start)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : 0;
    if (!start) return 255;
    const unsigned result = start(0);
    if (result == 0) usleep(450000);  // for the module to describe the devices
    return result < 254 ? (int)result : 254;
}
