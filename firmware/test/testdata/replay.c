/* Plays the file "lives", and writes the file "wakes". */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>

#include "replay.h"

static FILE *lives, *wakes;

static uint8_t read_byte(void) {
    int byte = getc(lives);
    if (byte == EOF) exit(2);
    return (uint8_t)byte;
}

static void write_bytes(const void *bytes, size_t size) { fwrite(bytes, size, 1, wakes); }

static void set_time_zone(stagger_config *c, const char *rule) {
    setenv("TZ", rule, 1);
    tzset();
    c->local_time = localtime_r;
}

int main(void) {
    lives = fopen("lives", "rb");
    wakes = fopen("wakes", "wb");
    if (!lives || !wakes) exit(2);
    play_lives();
    exit(fclose(lives) || fclose(wakes)); /* on bare metal, returning would not end the emulator */
}
