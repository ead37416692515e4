/* stagger.h plans the wakes of a device that fetches and deep-sleeps, so that
 * a fleet of them does not reach its server at the same moment.
 *
 *   stagger_wake wake;
 *   stagger_begin(&wake, &config, &state, millis(), wall_ms());
 *   if (stagger_due(&wake, 0) && !fetch()) stagger_failed(&wake, 0);
 *   deep_sleep_ms(stagger_sleep_ms(&wake, millis(), wall_ms()));
 *
 * It is C99 and C++11, with no heap, floating point or OS call. The manual is
 * https://github.com/stagger/stagger/blob/main/docs/firmware.md
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef STAGGER_H
#define STAGGER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#define STAGGER_MAX_TASKS 8
#define STAGGER_MAX_DAY_HOURS 7

/* Hours and minutes in seconds, for a time of day or a span. */
#define STAGGER_HM(hours, minutes) (UINT32_C(3600) * (hours) + UINT32_C(60) * (minutes))

enum {
    STAGGER_SUNDAY = 1, STAGGER_MONDAY = 2, STAGGER_TUESDAY = 4, STAGGER_WEDNESDAY = 8,
    STAGGER_THURSDAY = 16, STAGGER_FRIDAY = 32, STAGGER_SATURDAY = 64,
    STAGGER_WEEKDAYS = 62, STAGGER_WEEKEND = 65
};

/* A part of each day by the local clock. It runs past midnight if to_s is less
 * than from_s. Zeros set no hours. */
typedef struct {
    uint32_t from_s, to_s;
} stagger_hours;

/* The hours of some days, each from midnight to midnight: 23:00 to 07:00 on
 * Saturday is Saturday until 07:00 and Saturday from 23:00. From 0 to 24:00 is
 * the whole day, and from 0 to 0 is none of it. */
typedef struct {
    uint8_t days;
    uint32_t from_s, to_s;
} stagger_day_hours;

/* One thing that a device fetches, either at an interval or daily. */
typedef struct {
    uint32_t interval_s;
    stagger_hours active; /* with neither this nor active_on, all day */
    stagger_day_hours active_on[STAGGER_MAX_DAY_HOURS]; /* replaces active on these days */
    bool daily; /* once a day at at_s plus the offset, quiet or not */
    uint32_t at_s;
    uint32_t window_s; /* replaces that of the config */
} stagger_task;

/* The settings of one device. Only mac and one task are required. */
typedef struct {
    uint8_t mac[6]; /* in the order in which the address is printed */
    stagger_task tasks[STAGGER_MAX_TASKS];
    uint32_t window_s; /* the span over which the fleet is spread; 0 means 60 */
    bool fetch_at_boot; /* every task is due at a cold boot, and that fetch is a herd */
    stagger_hours quiet; /* when only daily tasks run */
    stagger_day_hours quiet_on[STAGGER_MAX_DAY_HOURS]; /* replaces quiet on these days */
    /* localtime_r, or a function like it that sets tm_wday, tm_hour, tm_min and
     * tm_sec. Hours and daily tasks need it. */
    struct tm *(*local_time)(const time_t *, struct tm *);
    uint32_t backoff_s; /* the least wait after a failure; 0 means 60 */
    uint32_t together_s; /* how early a task may run to share a wake; 0 means 1 */
    uint32_t min_sleep_s, max_sleep_s; /* the chip's limits, if it has any */
} stagger_config;

typedef struct {
    int64_t slot, next; /* next is the slot, or a retry before it */
    uint32_t failures, spare;
} stagger_progress_;

/* All that is remembered between wakes: 224 bytes, with private fields. Keep it
 * in memory that survives deep sleep but not a power cut. Zeros mean a cold
 * boot, and so does a state that is damaged or belongs to other settings. */
typedef struct {
    uint64_t checksum;
    uint8_t version, flags;
    int16_t drift;
    uint32_t request_ms;
    int64_t alarm, nap;
    stagger_progress_ tasks[STAGGER_MAX_TASKS];
} stagger_state;

typedef struct {
    const stagger_config *config;
    const stagger_task *task;
    int64_t interval, offset;
} stagger_schedule_;

/* One spell between two sleeps, with private fields. */
typedef struct {
    const stagger_config *config;
    stagger_state *state;
    int count, due, failed, saw_wall, requested;
    uint32_t awake_ms, wake_in_ms;
    uint64_t digest;
    int64_t now, began, horizon, request;
    int64_t fell_asleep, slack; /* of the last sleep */
    stagger_state m;
    stagger_schedule_ schedules[STAGGER_MAX_TASKS];
} stagger_wake;

/* Begins a wake. awake_ms is the time since the device woke. wall_ms is the
 * Unix time, and counts as unknown before 2020. The config and the state must
 * last until stagger_sleep_ms.
 *
 * Returns NULL, or what is wrong with the config. Then nothing is due, and the
 * sleep is a minute. */
static inline const char *stagger_begin(stagger_wake *w, const stagger_config *config, stagger_state *state,
                                        uint32_t awake_ms, int64_t wall_ms);

/* Whether to fetch the task with this index during this wake. */
static inline bool stagger_due(const stagger_wake *w, int task);

/* Records that a fetch failed. Any other due task counts as fetched. */
static inline void stagger_failed(stagger_wake *w, int task);

/* Whether this is the first wake since the state was lost. */
static inline bool stagger_cold_boot(const stagger_wake *w);

/* Asks for one extra wake, ms after this one began and at most 30 days. It
 * comes in quiet hours too, moves no task, and replaces any earlier request. */
static inline void stagger_wake_in(stagger_wake *w, uint32_t ms);

/* Whether this is the wake that stagger_wake_in asked for. */
static inline bool stagger_requested(const stagger_wake *w);

/* Ends the wake: writes the state, and returns how long to sleep, at least 1.
 * Read both clocks anew for it. */
static inline int64_t stagger_sleep_ms(stagger_wake *w, uint32_t awake_ms, int64_t wall_ms);

/* The device's offset in [0, window_ms), as "stagger offset" prints it. */
static inline uint32_t stagger_offset_ms(const uint8_t mac[6], uint32_t window_ms);

/* Reads the value of a Stagger-Sleep header, such as "287.412", that arrived
 * since_ms ago. Returns what is left of that sleep, at least 1, or 0 if the
 * value is NULL or not a number of seconds. */
static inline int64_t stagger_header_sleep_ms(const char *value, uint32_t since_ms);

/* The rest is private. It follows the Go package sleep, which gives the reason
 * for each rule. Times are in nanoseconds. */

#define STAGGER_MS_ INT64_C(1000000)
#define STAGGER_S_ INT64_C(1000000000)
#define STAGGER_DAY_S_ UINT32_C(86400)
#define STAGGER_LONGEST_S_ (366 * STAGGER_DAY_S_)
#define STAGGER_DAILY_SPAN_S_ STAGGER_HM(4, 0)
#define STAGGER_DRIFT_BITS_ 16
#define STAGGER_DRIFT_UNIT_ (INT32_C(1) << STAGGER_DRIFT_BITS_)
#define STAGGER_GOLDEN_ UINT64_C(0x9E3779B97F4A7C15)

enum {
    STAGGER_VERSION_ = 1,
    STAGGER_OFFSET_APPLIED_ = 1, STAGGER_WALL_KNOWN_ = 2, STAGGER_SLEEP_TIMED_ = 4,
    STAGGER_DRIFT_REPEATED_ = 8, STAGGER_DRIFT_CONFIRMED_ = 16, STAGGER_REQUEST_PENDING_ = 32
};

static inline int64_t stagger_min_(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t stagger_max_(int64_t a, int64_t b) { return a > b ? a : b; }
static inline bool stagger_beyond_(int64_t a, int64_t limit) { return (uint64_t)(a + limit) > (uint64_t)(2 * limit); }
static inline int64_t stagger_ns_(uint32_t seconds) { return seconds * STAGGER_S_; }
static inline uint32_t stagger_or_(uint32_t setting, uint32_t usual) { return setting ? setting : usual; }

static inline void stagger_set_(stagger_wake *w, int flag, bool on) {
    w->m.flags = (uint8_t)(on ? w->m.flags | flag : w->m.flags & ~flag);
}

/* Offsets and hashes */

/* The high half of a 128-bit product. */
static inline uint64_t stagger_share_(uint64_t a, uint64_t b) {
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
}

static inline uint64_t stagger_stir_(uint64_t hash, uint64_t word) {
    return stagger_share_(hash ^ word, STAGGER_GOLDEN_) ^ (hash ^ word) * STAGGER_GOLDEN_;
}

static inline void stagger_stir_s_(stagger_wake *w, uint32_t seconds) {
    w->digest = stagger_stir_(w->digest, (uint64_t)stagger_ns_(seconds));
}

static inline uint64_t stagger_number_(const uint8_t mac[6]) {
    uint64_t number = 0;
    for (int i = 0; i < 6; i++) number = number << 8 | mac[i];
    return number;
}

static inline int64_t stagger_offset_(const uint8_t mac[6], int64_t window) {
    uint64_t phase = UINT64_C(0xCEF75B64A0368F6A) + stagger_number_(mac) * STAGGER_GOLDEN_;
    return (int64_t)stagger_share_(phase, (uint64_t)window);
}

static inline uint32_t stagger_offset_ms(const uint8_t mac[6], uint32_t window_ms) {
    return (uint32_t)stagger_offset_(mac, window_ms);
}

/* Schedules */

static inline uint32_t stagger_interval_s_(const stagger_task *t) { return t->daily ? STAGGER_DAY_S_ : t->interval_s; }

static inline uint32_t stagger_window_s_(const stagger_config *c, const stagger_task *t) {
    return stagger_or_(t->window_s, stagger_or_(c->window_s, 60));
}

static inline stagger_hours stagger_active_(const stagger_task *t) {
    stagger_hours daily = {t->at_s, (t->at_s + STAGGER_DAILY_SPAN_S_) % STAGGER_DAY_S_};
    return t->daily ? daily : t->active;
}

static inline bool stagger_is_set_(stagger_hours usual, const stagger_day_hours *on) {
    return usual.from_s || usual.to_s || on->days;
}

static inline bool stagger_always_open_(const stagger_config *c, const stagger_task *t) {
    return !t->daily && !stagger_is_set_(c->quiet, c->quiet_on) && !stagger_is_set_(t->active, t->active_on);
}

static inline void stagger_stir_week_(stagger_wake *w, stagger_hours usual, const stagger_day_hours *on) {
    stagger_stir_s_(w, usual.from_s);
    stagger_stir_s_(w, usual.to_s);
    for (int i = 0; i < STAGGER_MAX_DAY_HOURS && on[i].days; i++) {
        w->digest = stagger_stir_(w->digest, on[i].days);
        stagger_stir_s_(w, on[i].from_s);
        stagger_stir_s_(w, on[i].to_s);
    }
}

/* Timetables */

/* Whether a time of day lies in the hours. Lowers *lasts to their next edge. */
static inline bool stagger_consult_(uint32_t from, uint32_t to, uint32_t now, uint32_t *lasts) {
    if (from > now && from - now < *lasts) *lasts = from - now;
    if (to > now && to - now < *lasts) *lasts = to - now;
    return from <= to ? from <= now && now < to : from <= now || now < to;
}

static inline bool stagger_contains_(stagger_hours usual, const stagger_day_hours *on, uint32_t since_sunday,
                                     uint32_t *lasts) {
    uint32_t now = since_sunday % STAGGER_DAY_S_;
    bool named = false, inside = false;
    for (int i = 0; i < STAGGER_MAX_DAY_HOURS; i++) {
        if (!(on[i].days >> (since_sunday / STAGGER_DAY_S_ % 7) & 1)) continue;
        named = true;
        if (stagger_consult_(on[i].from_s, on[i].to_s, now, lasts)) inside = true;
    }
    return named ? inside : stagger_consult_(usual.from_s, usual.to_s, now, lasts);
}

/* Whether the task may run this many seconds after a Sunday began, and for how
 * many that is sure to last. */
static inline bool stagger_open_at_(const stagger_config *c, const stagger_task *t, uint32_t since_sunday,
                                    uint32_t *lasts) {
    stagger_hours active = stagger_active_(t);
    *lasts = STAGGER_DAY_S_ - since_sunday % STAGGER_DAY_S_;
    if (!t->daily && stagger_contains_(c->quiet, c->quiet_on, since_sunday, lasts)) return false;
    return !stagger_is_set_(active, t->active_on) || stagger_contains_(active, t->active_on, since_sunday, lasts);
}

static inline uint32_t stagger_since_sunday_(const stagger_config *c, int64_t unix_s) {
    time_t when = (time_t)unix_s;
    struct tm tm;
    /* If local time fails, UTC keeps the device going. 1970 began on a Thursday. */
    if (!c->local_time(&when, &tm)) return ((uint32_t)unix_s + 4 * STAGGER_DAY_S_) % (7 * STAGGER_DAY_S_);
    return STAGGER_HM((uint32_t)(tm.tm_wday * 24 + tm.tm_hour), (uint32_t)tm.tm_min) + (uint32_t)tm.tm_sec;
}

static inline int64_t stagger_opening_(const stagger_schedule_ *s, int64_t at) {
    for (int64_t unix_s = at / STAGGER_S_;; at = unix_s * STAGGER_S_) {
        uint32_t closed, local = stagger_since_sunday_(s->config, unix_s);
        if (stagger_open_at_(s->config, s->task, local, &closed)) return at;
        /* Where the clocks change before then, close in on the change. */
        while (closed > 1 && stagger_since_sunday_(s->config, unix_s + closed) != (local + closed) % (7 * STAGGER_DAY_S_))
            closed /= 2;
        unix_s += closed;
    }
}

static inline void stagger_put_off_(const stagger_schedule_ *s, int64_t *planned, int64_t now) {
    for (int64_t at = stagger_max_(*planned, now);; *planned = at) {
        int64_t open = stagger_opening_(s, at);
        if (open == at) open = stagger_opening_(s, at - s->offset);
        if (open + s->offset == at) return;
        at = open + s->offset;
    }
}

static inline int64_t stagger_next_daily_(const stagger_schedule_ *s, int64_t at) {
    int64_t before = at - s->offset - 1, open = stagger_opening_(s, before);
    if (open == before) open = stagger_opening_(s, before + 2 * STAGGER_DAILY_SPAN_S_ * STAGGER_S_);
    return open + s->offset;
}

/* Checks */

static inline bool stagger_bad_hours_(uint32_t from, uint32_t to) {
    return (from || to) && (from > STAGGER_DAY_S_ || to > STAGGER_DAY_S_ || from % STAGGER_DAY_S_ == to % STAGGER_DAY_S_);
}

static inline bool stagger_bad_week_(stagger_hours usual, const stagger_day_hours *on) {
    for (int i = 0; i < STAGGER_MAX_DAY_HOURS; i++) {
        bool all_day = on[i].from_s == 0 && on[i].to_s == STAGGER_DAY_S_;
        if (on[i].days ? on[i].days > 127 || (i > 0 && !on[i - 1].days) : on[i].from_s || on[i].to_s) return true;
        if (!all_day && stagger_bad_hours_(on[i].from_s, on[i].to_s)) return true;
    }
    return stagger_bad_hours_(usual.from_s, usual.to_s);
}

static inline const char *stagger_check_task_(const stagger_config *c, const stagger_task *t) {
    uint32_t interval = stagger_interval_s_(t), window = stagger_window_s_(c, t), start = 0;
    if (t->daily ? t->interval_s || stagger_is_set_(t->active, t->active_on) : t->at_s || !interval)
        return "a task needs interval_s, or else daily and at_s";
    if (t->at_s >= STAGGER_DAY_S_) return "at_s must be under 24 h";
    if (interval > STAGGER_LONGEST_S_ || window > STAGGER_LONGEST_S_) return "a span is over 366 days";
    if (interval < c->min_sleep_s) return "interval_s is under min_sleep_s";
    if (stagger_bad_week_(t->active, t->active_on)) return "bad active days or hours";
    if (stagger_always_open_(c, t)) return NULL;
    if (!c->local_time) return "local_time is not set";
    if (t->daily) return NULL;
    for (uint32_t now = 0, lasts; now < 14 * STAGGER_DAY_S_;) {
        bool open = stagger_open_at_(c, t, now, &lasts);
        now += lasts;
        if (!open) start = now;
        if (now - start >= window || now - start >= interval) return NULL;
    }
    return "a task's hours are shorter than its window";
}

static inline const char *stagger_check_(const stagger_config *c, int count) {
    if (!stagger_number_(c->mac)) return "mac is not set";
    if (c->window_s > STAGGER_LONGEST_S_ || c->backoff_s > STAGGER_LONGEST_S_ || c->together_s > STAGGER_LONGEST_S_)
        return "a span is over 366 days";
    if (c->max_sleep_s && c->max_sleep_s / 2 < c->min_sleep_s) return "max_sleep_s is under twice min_sleep_s";
    if (stagger_bad_week_(c->quiet, c->quiet_on)) return "bad quiet days or hours";
    const char *fault = NULL;
    for (int i = 0; i < count && !fault; i++) fault = stagger_check_task_(c, &c->tasks[i]);
    return fault;
}

/* The state */

static inline uint64_t stagger_checksum_(const stagger_wake *w, const stagger_state *s) {
    uint64_t sum = 0, key = w->digest, word;
    for (int i = 1; i < 4 + 3 * w->count; i++) {
        memcpy(&word, (const uint64_t *)s + i, sizeof word);
        key += 8 * STAGGER_GOLDEN_;
        sum += stagger_stir_(key, word);
    }
    return sum;
}

/* Works out the schedules, and the digest of the settings that give a state its meaning. */
static inline void stagger_plan_(stagger_wake *w) {
    const stagger_config *c = w->config;
    int64_t offset = stagger_offset_(c->mac, stagger_ns_(stagger_or_(c->window_s, 60)));
    w->digest = stagger_stir_(stagger_number_(c->mac), (uint64_t)offset);
    stagger_stir_week_(w, c->quiet, c->quiet_on);
    for (int i = 0; i < w->count; i++) {
        const stagger_task *t = &c->tasks[i];
        stagger_schedule_ *s = &w->schedules[i];
        s->config = c;
        s->task = t;
        s->interval = stagger_ns_(stagger_interval_s_(t));
        s->offset = stagger_offset_(c->mac, stagger_ns_(stagger_window_s_(c, t))) % s->interval;
        stagger_stir_s_(w, t->interval_s);
        stagger_stir_week_(w, stagger_active_(t), t->active_on);
        if (t->window_s) stagger_stir_s_(w, t->window_s);
    }
}

/* The sleep clock's drift */

static inline int32_t stagger_correction_(const stagger_wake *w) {
    return w->m.flags & STAGGER_DRIFT_CONFIRMED_ ? w->m.drift : 0;
}

/* How long the nap really lasts. */
static inline int64_t stagger_length_(const stagger_wake *w) {
    return w->m.nap + (w->m.nap >> STAGGER_DRIFT_BITS_) * stagger_correction_(w);
}

static inline void stagger_measure_drift_(stagger_wake *w) {
    bool timed = w->saw_wall && w->m.flags & STAGGER_SLEEP_TIMED_;
    int64_t late = w->began - w->fell_asleep - w->m.nap, unit = w->m.nap >> STAGGER_DRIFT_BITS_;
    stagger_set_(w, STAGGER_SLEEP_TIMED_, w->saw_wall);
    if (!timed || stagger_beyond_(late, w->m.nap >> 3)) return;
    int32_t measured = (int32_t)(late / unit), noise = (int32_t)(STAGGER_S_ / unit);
    int32_t change = measured - w->m.drift;
    bool repeats = (change < 0 ? -change : change) <= STAGGER_DRIFT_UNIT_ / 100 + noise;
    if ((measured < 0 ? -measured : measured) <= STAGGER_DRIFT_UNIT_ / 50 + noise) {
        if (repeats) return;
        measured = 0;
    }
    w->m.drift = (int16_t)measured;
    stagger_set_(w, STAGGER_DRIFT_CONFIRMED_, repeats && w->m.flags & STAGGER_DRIFT_REPEATED_);
    stagger_set_(w, STAGGER_DRIFT_REPEATED_, repeats);
}

/* A wake */

static inline void stagger_keep_hours_(const stagger_wake *w, const stagger_schedule_ *s, stagger_progress_ *p,
                                       int64_t now) {
    if (stagger_always_open_(s->config, s->task) || !(w->m.flags & STAGGER_WALL_KNOWN_)) return;
    bool retrying = p->next < p->slot;
    if (!s->task->daily) {
        stagger_put_off_(s, &p->slot, now);
        if (retrying) stagger_put_off_(s, &p->next, now);
    } else if (stagger_next_daily_(s, p->slot) != p->slot) {
        p->slot = stagger_next_daily_(s, stagger_max_(p->slot - STAGGER_DAY_S_ / 2 * STAGGER_S_, now));
    }
    if (!retrying || p->next > p->slot) p->next = p->slot;
}

static inline void stagger_boot_(stagger_wake *w) {
    int64_t soonest = w->now + stagger_ns_(w->config->min_sleep_s);
    for (int i = 0; i < w->count; i++) {
        const stagger_schedule_ *s = &w->schedules[i];
        stagger_progress_ *p = &w->m.tasks[i];
        if (w->config->fetch_at_boot) {
            p->slot = w->now + s->offset + s->interval;
            p->next = w->now;
        } else {
            p->slot = p->next = soonest + s->offset;
            stagger_keep_hours_(w, s, p, soonest);
        }
    }
}

/* Sets w->now, and returns whether the clock has stepped. Only a reading at the
 * start of a wake can be early, or show a wall time that ran on the sleep clock. */
static inline bool stagger_read_(stagger_wake *w, uint32_t awake_ms, int64_t wall_ms, bool at_start) {
    if (awake_ms > w->awake_ms) w->awake_ms = awake_ms;
    w->now = w->began + w->awake_ms * STAGGER_MS_;
    if (wall_ms < INT64_C(1577836800000) || wall_ms >= INT64_C(7258118400000)) return false; /* 2020 to 2199 */
    int64_t step = wall_ms * STAGGER_MS_ - w->now, slept = at_start ? w->began - w->fell_asleep + step : step;
    if (at_start && stagger_correction_(w) && !stagger_beyond_(slept - w->m.nap, STAGGER_S_)) return false;
    bool learned = !(w->m.flags & STAGGER_WALL_KNOWN_);
    w->now += step;
    w->began += step;
    w->saw_wall = true;
    w->m.flags |= STAGGER_WALL_KNOWN_;
    if (!learned && slept + w->slack >= 0) return stagger_beyond_(step, w->slack);
    w->request += step;
    for (int i = 0; i < w->count; i++) {
        int64_t interval = w->schedules[i].interval;
        int64_t shift = learned ? step : (step - (interval >> 1)) / interval * interval;
        w->m.tasks[i].slot += shift;
        w->m.tasks[i].next += shift;
    }
    return true;
}

static inline void stagger_finish_(stagger_wake *w, int i) {
    const stagger_schedule_ *s = &w->schedules[i];
    stagger_progress_ *p = &w->m.tasks[i];
    if (p->slot <= w->now) p->slot = w->now + s->interval - (w->now - p->slot) % s->interval;
    p->next = p->slot;
    p->failures = w->failed >> i & 1 ? p->failures + 1 : 0;
    if (!p->failures) return;
    uint32_t backoff = stagger_or_(w->config->backoff_s, 60), delay = backoff;
    uint32_t window = stagger_window_s_(s->config, s->task);
    for (uint32_t n = 1; n < p->failures && delay < STAGGER_LONGEST_S_; n++) delay *= 2;
    if (delay > STAGGER_LONGEST_S_) delay = STAGGER_LONGEST_S_;
    uint64_t random = stagger_stir_(stagger_stir_(w->digest, (uint64_t)p->slot), p->failures);
    int64_t jitter = (int64_t)stagger_share_(random, (uint64_t)stagger_ns_(delay > window ? delay : window));
    int64_t retry = w->now + stagger_ns_(delay) + jitter;
    if (p->slot - retry >= backoff * (STAGGER_S_ / 2)) p->next = retry;
}

static inline void stagger_set_alarm_(stagger_wake *w) {
    if (w->wake_in_ms) w->request = w->began + w->wake_in_ms * STAGGER_MS_;
    if (w->wake_in_ms || w->requested) stagger_set_(w, STAGGER_REQUEST_PENDING_, w->wake_in_ms);
    bool pending = w->m.flags & STAGGER_REQUEST_PENDING_;
    int64_t next = pending ? w->request : INT64_MAX;
    for (int i = 0; i < w->count; i++) next = stagger_min_(next, w->m.tasks[i].next);

    int32_t drift = stagger_correction_(w);
    int64_t least = stagger_ns_(w->config->min_sleep_s), most = stagger_ns_(w->config->max_sleep_s);
    int64_t nap = next - w->now;
    nap -= nap / (STAGGER_DRIFT_UNIT_ + drift) * drift;
    if (most && nap > most) nap = stagger_min_(most, nap - least);
    w->m.nap = stagger_max_(nap, least ? least : STAGGER_MS_);
    w->m.alarm = w->now + stagger_length_(w);
    w->m.request_ms = pending && w->request > w->m.alarm ? (uint32_t)((w->request - w->m.alarm) / STAGGER_MS_) : 0;
}

static inline const char *stagger_begin(stagger_wake *w, const stagger_config *config, stagger_state *state,
                                        uint32_t awake_ms, int64_t wall_ms) {
    int count = STAGGER_MAX_TASKS;
    for (const stagger_task *t = &config->tasks[count - 1]; count > 1; t--, count--)
        if (t->interval_s || t->daily || t->at_s || t->window_s || stagger_is_set_(t->active, t->active_on)) break;
    memset(w, 0, sizeof *w);
    const char *fault = stagger_check_(config, count);
    if (fault) return fault;
    w->config = config;
    w->state = state;
    w->count = count;
    stagger_plan_(w);
    if (state->checksum == stagger_checksum_(w, state) && state->version == STAGGER_VERSION_) w->m = *state;
    w->began = w->m.alarm;
    w->request = w->m.alarm + w->m.request_ms * STAGGER_MS_;
    w->fell_asleep = w->m.alarm - stagger_length_(w);
    w->slack = w->m.nap / 50 + STAGGER_S_;

    bool stepped = stagger_read_(w, awake_ms, wall_ms, true), cold = stagger_cold_boot(w);
    if (cold)
        stagger_boot_(w);
    else if (!stepped)
        w->now = stagger_max_(w->now, w->m.alarm);
    w->horizon = w->now + (cold ? STAGGER_MS_ : stagger_ns_(stagger_or_(config->together_s, 1)));
    w->requested = w->m.flags & STAGGER_REQUEST_PENDING_ && w->request < w->now + STAGGER_S_;
    for (int i = 0; i < count; i++) {
        if (stepped && !cold) stagger_keep_hours_(w, &w->schedules[i], &w->m.tasks[i], w->now);
        if (w->m.tasks[i].next < w->horizon) w->due |= 1 << i;
    }
    return NULL;
}

static inline bool stagger_due(const stagger_wake *w, int task) {
    return 0 <= task && task < w->count && w->due >> task & 1;
}

static inline void stagger_failed(stagger_wake *w, int task) {
    if (stagger_due(w, task)) w->failed |= 1 << task;
}

static inline bool stagger_cold_boot(const stagger_wake *w) { return !(w->m.flags & STAGGER_OFFSET_APPLIED_); }

static inline void stagger_wake_in(stagger_wake *w, uint32_t ms) {
    w->wake_in_ms = (uint32_t)stagger_min_(stagger_or_(ms, 1), 30 * STAGGER_DAY_S_ * 1000);
}

static inline bool stagger_requested(const stagger_wake *w) { return w->requested; }

static inline int64_t stagger_sleep_ms(stagger_wake *w, uint32_t awake_ms, int64_t wall_ms) {
    if (!w->count) return 60000;
    for (int i = 0; i < w->count; i++)
        if (w->m.tasks[i].slot < w->horizon) w->m.tasks[i].slot += w->schedules[i].interval;
    bool stepped = stagger_read_(w, awake_ms, wall_ms, false);
    if (stagger_cold_boot(w) && !w->due) stagger_boot_(w);
    for (int i = 0; i < w->count; i++) {
        bool due = w->due >> i & 1;
        if (due) stagger_finish_(w, i);
        if (due || stepped) stagger_keep_hours_(w, &w->schedules[i], &w->m.tasks[i], w->now);
    }
    stagger_measure_drift_(w);
    stagger_set_alarm_(w);
    w->m.flags |= STAGGER_OFFSET_APPLIED_;
    w->m.version = STAGGER_VERSION_;
    w->m.checksum = stagger_checksum_(w, &w->m);
    *w->state = w->m;
    return w->m.nap / STAGGER_MS_;
}

static inline int64_t stagger_header_sleep_ms(const char *value, uint32_t since_ms) {
    uint32_t seconds = 0, ms = 0, place = 100;
    if (!value || *value < '0' || *value > '9') return 0;
    for (; '0' <= *value && *value <= '9'; value++) {
        if (seconds >= 100000000) return 0; /* ten digits are no sleep */
        seconds = seconds * 10 + (uint32_t)(*value - '0');
    }
    if (*value == '.')
        for (value++; '0' <= *value && *value <= '9'; value++, place /= 10) ms += place * (uint32_t)(*value - '0');
    return *value ? 0 : stagger_max_(seconds * INT64_C(1000) + ms - since_ms, 1);
}

#endif
