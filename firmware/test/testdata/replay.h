/* Plays lives through stagger.h, and writes each decision. life_test.go has
 * both formats. */
#include <stagger.h>

/* Each platform defines these. */
static uint8_t read_byte(void);
static void write_bytes(const void *bytes, size_t size);
static void set_time_zone(stagger_config *c, const char *rule);

/* Reads a varint of Go's encoding/binary. */
static int64_t next(void) {
    uint64_t zigzag = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = read_byte();
        zigzag |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) return (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
    }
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
    memset(c, 0, sizeof *c);
    set_time_zone(c, zone);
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
        t->at_boot = next();
        read_week(&t->active, t->active_on);
    }
}

enum { POWER_CUT, DAMAGE, AWAKE, WALL, FAILED, FETCHED, TOLD, RETRY_AFTER, WAKE_IN, AWAKE_AT_END, WALL_AT_END, INPUTS };
enum { FAULTS, COLD_BOOT, REQUESTED, DUE, OPEN, NEXT_WAKE, SLEEP, CHECKSUM, OUTPUTS };

static int64_t faults_of(const stagger_config *config) {
    int64_t faults = stagger_check(config) != NULL;
    for (int task = -1; task <= STAGGER_MAX_TASKS; task++)
        if (stagger_check_task(config, task)) faults |= 1 << (task + 1);
    return faults;
}

static void play_wake(const stagger_config *config, stagger_state *state, int64_t faults) {
    int64_t in[INPUTS], out[OUTPUTS] = {0};
    for (int i = 0; i < INPUTS; i++) in[i] = next();
    if (in[POWER_CUT]) memset(state, 0, sizeof *state);
    state->nap ^= in[DAMAGE];

    stagger_wake wake;
    bool faulty = stagger_begin(&wake, config, state, (uint32_t)in[AWAKE], in[WALL]);
    out[FAULTS] = faulty == (faults & 1) ? faults : -1;
    out[COLD_BOOT] = stagger_cold_boot(&wake);
    out[REQUESTED] = stagger_requested(&wake);
    for (int task = -1; task <= STAGGER_MAX_TASKS; task++) {
        if (stagger_due(&wake, task)) out[DUE] |= 1 << task;
        if (stagger_open(&wake, task, (uint32_t)in[AWAKE_AT_END], in[WALL_AT_END])) out[OPEN] |= 1 << task;
        if (in[FETCHED] >> (task + 1) & 1) stagger_fetched(&wake, task);
        if (in[FAILED] >> (task + 1) & 1) stagger_failed(&wake, task);
    }
    stagger_retry_after(&wake, (int)in[TOLD], (long)in[RETRY_AFTER]);
    out[NEXT_WAKE] = stagger_next_wake_ms(&wake, (uint32_t)in[AWAKE], in[WALL]);
    if (in[FAILED]) stagger_sleep_ms(&wake, (uint32_t)in[AWAKE], in[WALL]); /* the later call must replace this */
    if (in[WAKE_IN] >= 0) stagger_wake_in(&wake, (uint32_t)in[WAKE_IN]);
    out[SLEEP] = stagger_sleep_ms(&wake, (uint32_t)in[AWAKE_AT_END], in[WALL_AT_END]);
    out[CHECKSUM] = (int64_t)state->checksum;
    write_bytes(out, sizeof out);
}

static void play_lives(void) {
    static stagger_config config;
    static stagger_state state;
    for (int64_t life = next(); life > 0; life--) {
        read_config(&config);
        for (size_t i = 0; i < sizeof state; i++) ((uint8_t *)&state)[i] = read_byte();
        int64_t faults = faults_of(&config);
        for (int64_t wake = next(); wake > 0; wake--) play_wake(&config, &state, faults);
    }
}
