/* Prints what is left of the Stagger-Sleep value argv[2], argv[1] ms on. */
#include <stdio.h>
#include <stdlib.h>

#include "stagger.h"

int main(int argc, char **argv) {
    (void)argc;
    printf("%lld", (long long)stagger_header_sleep_ms(argv[2], (uint32_t)atol(argv[1])));
}
