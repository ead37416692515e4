/* Plays the file "lives" through stagger.h, and writes each decision to the
 * file "wakes". life_test.go has both formats. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>

#include "stagger.h"

static FILE *lives, *wakes;

static int64_t next(void) {
    int64_t number;
    if (fread(&number, sizeof number, 1, lives) != 1) exit(2);
    return number;
}

static uint32_t next32(void) { return (uint32_t)next(); }

static void read_week(stagger_hours *usual, stagger_day_hours *on) {
    usual->from_s = next32();
    usual->to_s = next32();
    for (int64_t n = next(); n > 0; n--, on++) {
        on->days = (uint8_t)next();
        on->from_s = next32();
        on->to_s = next32();
    }
}

static void read_config(stagger_config *c) {
    char zone[64] = {0};
    for (int64_t i = 0, n = next(); i < n; i++) zone[i] = (char)next();
    setenv("TZ", zone, 1);
    tzset();

    memset(c, 0, sizeof *c);
    c->local_time = localtime_r;
    for (int i = 0; i < 6; i++) c->mac[i] = (uint8_t)next();
    c->window_s = next32();
    c->backoff_s = next32();
    c->together_s = next32();
    c->min_sleep_s = next32();
    c->max_sleep_s = next32();
    c->fetch_at_boot = next();
    read_week(&c->quiet, c->quiet_on);
    for (int64_t i = 0, n = next(); i < n; i++) {
        stagger_task *t = &c->tasks[i];
        t->interval_s = next32();
        t->at_s = next32();
        t->window_s = next32();
        t->daily = next();
        read_week(&t->active, t->active_on);
    }
}

static void play_wake(const stagger_config *config, stagger_state *state) {
    int64_t in[8];
    for (int i = 0; i < 8; i++) in[i] = next();
    if (in[0]) memset(state, 0, sizeof *state);
    state->nap ^= in[1];

    stagger_wake wake;
    int64_t out[6] = {0};
    out[0] = stagger_begin(&wake, config, state, (uint32_t)in[2], in[3]) != NULL;
    out[1] = stagger_cold_boot(&wake);
    out[2] = stagger_requested(&wake);
    for (int task = -1; task <= STAGGER_MAX_TASKS; task++) {
        if (stagger_due(&wake, task)) out[3] |= 1 << task;
        if (in[4] >> (task + 1) & 1) stagger_failed(&wake, task);
    }
    if (in[5] >= 0) stagger_wake_in(&wake, (uint32_t)in[5]);
    out[4] = stagger_sleep_ms(&wake, (uint32_t)in[6], in[7]);
    out[5] = (int64_t)state->checksum;
    fwrite(out, sizeof out, 1, wakes);
}

int main(void) {
    static stagger_config config;
    lives = fopen("lives", "rb");
    wakes = fopen("wakes", "wb");
    if (!lives || !wakes) exit(2);
    for (int64_t life = next(); life > 0; life--) {
        stagger_state state = {0};
        read_config(&config);
        for (int64_t wake = next(); wake > 0; wake--) play_wake(&config, &state);
    }
    exit(fclose(lives) || fclose(wakes)); /* on bare metal, returning would not end the emulator */
}
