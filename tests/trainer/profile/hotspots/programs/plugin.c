#include "timing.h"

void plugin(long n) {
    for (int i = 0; i < 3; i++) // plugin
        work(n);
}
