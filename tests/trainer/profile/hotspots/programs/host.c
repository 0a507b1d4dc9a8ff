#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) { // host
        void *library = dlopen(argv[i], RTLD_NOW);
        ((void (*)(long))dlsym(library, "plugin"))(atol(argv[1]));
        dlclose(library);
    }
}
