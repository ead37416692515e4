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
 * than from_s. From 0 to 24:00 is the whole day, and two equal times are none of
 * it. Zeros set no hours. */
typedef struct {
    uint32_t from_s, to_s;
} stagger_hours;

/* The hours of some days, each from midnight to midnight: 23:00 to 07:00 on
 * Saturday is Saturday until 07:00 and Saturday from 23:00. From 0 to 24:00 is
 * the whole day, and from 0 to 0 is none of it. With no days, they count for
 * nothing. */
typedef struct {
    uint8_t days;
    uint32_t from_s, to_s;
} stagger_day_hours;

/* One thing that a device fetches, either at an interval or daily. A task of
 * zeros is off, and keeps its index. */
typedef struct {
    uint32_t interval_s;
    stagger_hours active; /* with neither this nor active_on, all day */
    stagger_day_hours active_on[STAGGER_MAX_DAY_HOURS]; /* replaces active on these days */
    bool daily; /* once a day at at_s plus the offset, quiet or not */
    uint32_t at_s;
    uint32_t window_s; /* replaces that of the config */
    bool at_boot; /* also runs after a cold boot, whatever the hour, once its offset has passed */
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
    uint32_t failures; /* the top bit is set while next is the run at boot */
    uint32_t unchecked; /* in the first task only: the sleep since the true time was last seen */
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
    stagger_progress_ tasks[STAGGER_MAX_TASKS]; /* of the tasks that can run */
} stagger_state;

typedef struct {
    const stagger_config *config;
    const stagger_task *task;
    int64_t interval, offset;
    uint32_t window_s;
    uint8_t index;
    bool has_hours;
} stagger_schedule_;

/* The time between two sleeps, with private fields. */
typedef struct {
    const stagger_config *config;
    stagger_state *state;
    int count, due, tried, failed, in_hours, requested;
    uint32_t awake_ms, wake_in_ms, min_sleep_s, max_sleep_s, together_s;
    int32_t unchecked, nap, slack; /* in ticks */
    uint64_t digest;
    int64_t now, began, horizon, request;
    stagger_state m;
    stagger_schedule_ schedules[STAGGER_MAX_TASKS]; /* of the tasks that can run */
    uint32_t retry_after_s[STAGGER_MAX_TASKS];
} stagger_wake;

/* Begins a wake. awake_ms is the time since the device woke. wall_ms is the
 * Unix time, and counts as unknown before 2020. The config and the state must
 * last until stagger_sleep_ms.
 *
 * Returns NULL, or the first thing that is wrong with the config. Go on either
 * way: a task that cannot run is off, and the others run. If none can, the
 * device sleeps for 70 minutes at a time. */
static inline const char *stagger_begin(stagger_wake *w, const stagger_config *config, stagger_state *state,
                                        uint32_t awake_ms, int64_t wall_ms);

/* Returns what stagger_begin would, so that a settings form can ask before it saves. */
static inline const char *stagger_check(const stagger_config *config);

/* Returns NULL, or what is wrong with the task with this index. */
static inline const char *stagger_check_task(const stagger_config *config, int task);

/* Whether to fetch the task with this index during this wake. */
static inline bool stagger_due(const stagger_wake *w, int task);

/* Whether a task is in its hours, or is due a little before they begin. A daily
 * task always is, and so is any while the time is unknown. A task that is off
 * never is. */
static inline bool stagger_open(const stagger_wake *w, int task, uint32_t awake_ms, int64_t wall_ms);

/* Records that a fetch failed. Any other due task counts as fetched. */
static inline void stagger_failed(stagger_wake *w, int task);

/* Records that a fetch failed, due or not, and that the server said to wait
 * this long. The task skips its slots until then, for at most 30 days. */
static inline void stagger_retry_after(stagger_wake *w, int task, long seconds);

/* Records that a task was fetched although it was not due. That takes the place
 * of a retry, and of a slot that is less than half an interval away. No slot
 * moves, and a daily task keeps its turn. */
static inline void stagger_fetched(stagger_wake *w, int task);

/* Whether this is the first wake since the state was lost. */
static inline bool stagger_cold_boot(const stagger_wake *w);

/* Asks for one extra wake, ms after this one began and at most 30 days. It
 * comes in quiet hours too, moves no task, and replaces any earlier request. */
static inline void stagger_wake_in(stagger_wake *w, uint32_t ms);

/* Whether this is the wake that stagger_wake_in asked for. */
static inline bool stagger_requested(const stagger_wake *w);

/* Returns what stagger_sleep_ms would, and changes nothing. */
static inline int64_t stagger_next_wake_ms(const stagger_wake *w, uint32_t awake_ms, int64_t wall_ms);

/* Ends the wake: writes the state, and returns how long to sleep, at least 1.
 * Read both clocks anew for it. A second call replaces the first. */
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
#define STAGGER_LONGEST_WAIT_S_ (30 * STAGGER_DAY_S_)
#define STAGGER_IDLE_S_ STAGGER_HM(1, 10)
#define STAGGER_DAILY_SPAN_S_ STAGGER_HM(4, 0)
#define STAGGER_DRIFT_BITS_ 16
#define STAGGER_DRIFT_UNIT_ (INT32_C(1) << STAGGER_DRIFT_BITS_)
#define STAGGER_TICK_BITS_ 22
#define STAGGER_TICKS_(seconds) ((int32_t)((seconds) * STAGGER_S_ >> STAGGER_TICK_BITS_))
#define STAGGER_MAX_TICKS_ ((INT32_C(1) << 30) - 1)
#define STAGGER_WALL_NOISE_ (STAGGER_TICKS_(1) + 1)
#define STAGGER_NOTICEABLE_ STAGGER_TICKS_(180)
#define STAGGER_SHORTEST_TRIAL_ STAGGER_TICKS_(STAGGER_DAY_S_ / 2)
#define STAGGER_LONGEST_TRIAL_ STAGGER_TICKS_(2 * STAGGER_DAY_S_)
#define STAGGER_LONGEST_UNCHECKED_ STAGGER_TICKS_(40 * STAGGER_DAY_S_)
#define STAGGER_BOOTING_ (UINT32_C(1) << 31)
#define STAGGER_GOLDEN_ UINT64_C(0x9E3779B97F4A7C15)

enum {
    STAGGER_VERSION_ = 2,
    STAGGER_HAS_SLEPT_ = 1, STAGGER_WALL_KNOWN_ = 2, STAGGER_DRIFT_LIKELY_ = 8, STAGGER_DRIFT_IN_USE_ = 16,
    STAGGER_REQUEST_PENDING_ = 32, STAGGER_SET_MID_WAKE_ = 64,
    STAGGER_TRUST_ = STAGGER_DRIFT_LIKELY_ | STAGGER_DRIFT_IN_USE_
};

static inline int64_t stagger_min_(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t stagger_max_(int64_t a, int64_t b) { return a > b ? a : b; }
static inline uint32_t stagger_least_(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline int32_t stagger_abs_(int32_t a) { return a < 0 ? -a : a; }
static inline int64_t stagger_ns_(uint32_t seconds) { return seconds * STAGGER_S_; }
static inline uint32_t stagger_or_(uint32_t setting, uint32_t usual) { return setting ? setting : usual; }
static inline int stagger_bit_(int task) { return 0 <= task && task < STAGGER_MAX_TASKS ? 1 << task : 0; }

static inline void stagger_set_(stagger_wake *w, int flag, bool on) {
    w->m.flags = (uint8_t)(on ? w->m.flags | flag : w->m.flags & ~flag);
}

/* Offsets and hashes */

/* The high half of a 128-bit product. */
static inline uint64_t stagger_mul_high_(uint64_t a, uint64_t b) {
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
}

static inline uint64_t stagger_mix_(uint64_t hash, uint64_t word) {
    return stagger_mul_high_(hash ^ word, STAGGER_GOLDEN_) ^ (hash ^ word) * STAGGER_GOLDEN_;
}

static inline void stagger_hash_seconds_(stagger_wake *w, uint32_t seconds) {
    w->digest = stagger_mix_(w->digest, (uint64_t)stagger_ns_(seconds));
}

static inline uint64_t stagger_number_(const uint8_t mac[6]) {
    uint64_t number = 0;
    for (int i = 0; i < 6; i++) number = number << 8 | mac[i];
    return number;
}

static inline int64_t stagger_offset_(const uint8_t mac[6], int64_t window) {
    uint64_t phase = UINT64_C(0xCEF75B64A0368F6A) + stagger_number_(mac) * STAGGER_GOLDEN_;
    return (int64_t)stagger_mul_high_(phase, (uint64_t)window);
}

static inline uint32_t stagger_offset_ms(const uint8_t mac[6], uint32_t window_ms) {
    return (uint32_t)stagger_offset_(mac, window_ms);
}

/* Hours */

static inline stagger_hours stagger_active_(const stagger_task *t) {
    stagger_hours daily = {t->at_s, (t->at_s + STAGGER_DAILY_SPAN_S_) % STAGGER_DAY_S_};
    return t->daily ? daily : t->active;
}

static inline bool stagger_is_set_(stagger_hours usual, const stagger_day_hours *on) {
    for (int i = 0; i < STAGGER_MAX_DAY_HOURS; i++)
        if (on[i].days) return true;
    return usual.from_s || usual.to_s;
}

static inline void stagger_hash_week_(stagger_wake *w, stagger_hours usual, const stagger_day_hours *on) {
    stagger_hash_seconds_(w, usual.from_s);
    stagger_hash_seconds_(w, usual.to_s);
    for (int i = 0; i < STAGGER_MAX_DAY_HOURS; i++) {
        if (!on[i].days) continue;
        w->digest = stagger_mix_(w->digest, on[i].days);
        stagger_hash_seconds_(w, on[i].from_s);
        stagger_hash_seconds_(w, on[i].to_s);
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

/* Returns whether tm now holds the local time. */
static inline bool stagger_local_time_(const stagger_config *c, int64_t unix_s, struct tm *tm) {
#ifdef UNIX_OFFSET
    /* avr-libc counts from 2000, but a firmware's own function may count from
     * 1970. January 5 was a Wednesday in the one and a Monday in the other.
     * avr-libc's localtime_r returns nothing. */
    time_t when = 4 * STAGGER_DAY_S_ + STAGGER_HM(12, 0);
    tm->tm_wday = -1;
    c->local_time(&when, tm);
    when = (time_t)(tm->tm_wday >= 3 ? unix_s - UNIX_OFFSET : unix_s);
    c->local_time(&when, tm);
    return tm->tm_wday >= 0;
#else
    time_t when = (time_t)unix_s;
    return c->local_time(&when, tm);
#endif
}

static inline uint32_t stagger_since_sunday_(const stagger_config *c, int64_t unix_s) {
    struct tm tm;
    /* If local time fails, UTC keeps the device going. 1970 began on a Thursday. */
    if (!stagger_local_time_(c, unix_s, &tm)) return ((uint32_t)unix_s + 4 * STAGGER_DAY_S_) % (7 * STAGGER_DAY_S_);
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

/* Settings */

static inline bool stagger_bad_week_(stagger_hours usual, const stagger_day_hours *on) {
    for (int i = 0; i < STAGGER_MAX_DAY_HOURS; i++)
        if (on[i].days && (on[i].days > 127 || on[i].from_s > STAGGER_DAY_S_ || on[i].to_s > STAGGER_DAY_S_)) return true;
    return usual.from_s > STAGGER_DAY_S_ || usual.to_s > STAGGER_DAY_S_;
}

static inline uint32_t stagger_longest_opening_(const stagger_config *c, const stagger_task *t) {
    uint32_t longest = 0;
    for (uint32_t now = 0, start = 0, lasts; now < 14 * STAGGER_DAY_S_;) {
        bool open = stagger_open_at_(c, t, now, &lasts);
        now += lasts;
        if (!open) start = now;
        if (now - start > longest) longest = now - start;
    }
    return longest;
}

/* Works out when a task runs, and returns what is wrong with it. A task that
 * is off gets no interval. */
static inline const char *stagger_schedule_task_(stagger_schedule_ *s, const stagger_config *c, int index) {
    const stagger_task *t = &c->tasks[index];
    const char *fault = NULL;
    bool has_active = stagger_is_set_(t->active, t->active_on);
    uint32_t interval = t->daily ? STAGGER_DAY_S_ : t->interval_s;
    uint32_t window = stagger_or_(t->window_s, stagger_or_(c->window_s, 60));
    s->interval = 0;
    if (!(interval || t->at_s || t->window_s || t->at_boot || has_active)) return NULL;
    if (t->daily ? t->interval_s || has_active : t->at_s || !interval)
        return "a task needs interval_s, or else daily and at_s";
    if (interval > STAGGER_LONGEST_S_ || window > STAGGER_LONGEST_S_) return "a span is over 366 days";
    if (interval < c->min_sleep_s) return "interval_s is under min_sleep_s";
    if (t->at_s > STAGGER_DAY_S_ || stagger_bad_week_(t->active, t->active_on)) return "bad days or hours of a task";
    if (!t->daily && stagger_bad_week_(c->quiet, c->quiet_on)) return "bad quiet days or hours";
    s->has_hours = t->daily || has_active || stagger_is_set_(c->quiet, c->quiet_on);
    if (s->has_hours && !c->local_time) return "local_time is not set";
    if (s->has_hours && !t->daily) {
        uint32_t longest = stagger_longest_opening_(c, t);
        if (!longest) return "a task's hours leave it no time";
        if (longest < window && longest < interval) {
            fault = "a task's hours are shorter than its window";
            window = longest;
        }
    }
    s->config = c;
    s->task = t;
    s->index = (uint8_t)index;
    s->window_s = window;
    s->interval = stagger_ns_(interval);
    s->offset = stagger_offset_(c->mac, stagger_ns_(window)) % s->interval;
    return fault;
}

/* Clears the wake, and works out the schedules and the digest of the settings
 * that give a state its meaning. */
static inline const char *stagger_configure_(stagger_wake *w, const stagger_config *c) {
    memset(w, 0, sizeof *w);
    w->config = c;
    if (c->min_sleep_s > STAGGER_LONGEST_S_) return "a span is over 366 days";
    if (c->max_sleep_s && c->max_sleep_s / 2 < c->min_sleep_s) return "max_sleep_s is under twice min_sleep_s";
    w->min_sleep_s = c->min_sleep_s;
    w->max_sleep_s = c->max_sleep_s;
    uint64_t mac = stagger_number_(c->mac);
    if (!mac) return "mac is not set";
    if (c->window_s > STAGGER_LONGEST_S_ || c->backoff_s > STAGGER_LONGEST_S_ || c->together_s > STAGGER_LONGEST_S_)
        return "a span is over 366 days";
    w->together_s = stagger_or_(c->together_s, 1);
    w->digest = stagger_mix_(mac, (uint64_t)stagger_offset_(c->mac, stagger_ns_(stagger_or_(c->window_s, 60))));
    stagger_hash_week_(w, c->quiet, c->quiet_on);

    const char *first_fault = NULL;
    for (int i = 0; i < STAGGER_MAX_TASKS; i++) {
        stagger_schedule_ *s = &w->schedules[w->count];
        const char *fault = stagger_schedule_task_(s, c, i);
        if (!first_fault) first_fault = fault;
        if (!s->interval) continue;
        if (i != w->count) w->digest = stagger_mix_(w->digest, (uint64_t)i);
        stagger_hash_seconds_(w, s->task->interval_s);
        stagger_hash_week_(w, stagger_active_(s->task), s->task->active_on);
        if (s->task->window_s) stagger_hash_seconds_(w, s->task->window_s);
        w->count++;
    }
    return first_fault || w->count ? first_fault : "no task is set";
}

static inline const char *stagger_check(const stagger_config *config) {
    stagger_wake w;
    return stagger_configure_(&w, config);
}

static inline const char *stagger_check_task(const stagger_config *config, int task) {
    stagger_schedule_ s;
    return stagger_bit_(task) ? stagger_schedule_task_(&s, config, task) : NULL;
}

/* The state */

static inline uint64_t stagger_checksum_(const stagger_wake *w, const stagger_state *s) {
    uint64_t sum = 0, key = w->digest, word;
    for (int i = 1; i < 4 + 3 * w->count; i++) {
        memcpy(&word, (const uint64_t *)s + i, sizeof word);
        key += 8 * STAGGER_GOLDEN_;
        sum += stagger_mix_(key, word);
    }
    return sum;
}

/* The sleep clock's drift */

static inline int32_t stagger_correction_(const stagger_wake *w) {
    return w->m.flags & STAGGER_DRIFT_IN_USE_ ? w->m.drift : 0;
}

static inline int32_t stagger_ticks_(int64_t ns) {
    int32_t excess = (int32_t)(ns >> (STAGGER_TICK_BITS_ + 30));
    if (excess > 0) return STAGGER_MAX_TICKS_;
    return excess < -1 ? -STAGGER_MAX_TICKS_ - 1 : (int32_t)(ns >> STAGGER_TICK_BITS_);
}

static inline int32_t stagger_lag_(const stagger_wake *w) {
    return (int32_t)((int64_t)w->unchecked * stagger_correction_(w) >> STAGGER_DRIFT_BITS_);
}

static inline bool stagger_measure_(stagger_wake *w, int32_t late, int32_t span, int trust) {
    int32_t size = stagger_abs_(late), known = w->m.drift;
    bool ordinary = size <= w->slack && size <= STAGGER_NOTICEABLE_;
    if ((ordinary && !known) || span < STAGGER_WALL_NOISE_ || size > span >> 3) return false;
    int32_t measured = (int32_t)((int64_t)late * STAGGER_DRIFT_UNIT_ / span);
    int32_t noise = STAGGER_WALL_NOISE_ * STAGGER_DRIFT_UNIT_ / span;
    bool agrees = stagger_abs_(measured - known) <= (stagger_abs_(known) >> 2) + noise;
    if (ordinary) {
        if (agrees) return false;
        measured = trust = 0;
    } else if (agrees) {
        trust |= w->m.flags & STAGGER_TRUST_ ? STAGGER_TRUST_ : STAGGER_DRIFT_LIKELY_;
    }
    w->m.drift = (int16_t)measured;
    w->m.flags = (uint8_t)((w->m.flags & ~(STAGGER_TRUST_ | STAGGER_SET_MID_WAKE_)) | trust);
    return agrees;
}

static inline int stagger_first_trust_(const stagger_wake *w, bool at_start) {
    bool hidden = !at_start || w->unchecked > w->nap;
    bool trial = hidden && STAGGER_SHORTEST_TRIAL_ <= w->unchecked && w->unchecked <= STAGGER_LONGEST_TRIAL_;
    return (trial ? STAGGER_DRIFT_IN_USE_ : STAGGER_DRIFT_LIKELY_) | (at_start ? 0 : STAGGER_SET_MID_WAKE_);
}

static inline int32_t stagger_wall_lag_(stagger_wake *w, int32_t step, bool at_start) {
    int32_t late = step + stagger_lag_(w), nap = w->nap, unchecked = w->unchecked;
    bool corrected = stagger_abs_(late) > STAGGER_WALL_NOISE_ || stagger_abs_(late) > stagger_abs_(step);
    bool early = at_start && -nap - STAGGER_WALL_NOISE_ <= late && late < 0;
    if (!corrected) {
        if (at_start && !(w->m.flags & STAGGER_TRUST_)) stagger_measure_(w, late, nap, 0);
    } else if (!early) {
        stagger_measure_(w, late, unchecked, stagger_first_trust_(w, at_start));
    } else if (!(w->m.flags & STAGGER_DRIFT_IN_USE_)) {
        corrected = stagger_measure_(w, late, nap, 0);
    } else if (w->m.flags & STAGGER_SET_MID_WAKE_) {
        corrected = false;
    } else {
        stagger_measure_(w, late, unchecked, 0);
    }
    w->unchecked = corrected || unchecked + late < 0 ? 0 : unchecked + late;
    if (w->unchecked > (w->m.flags & STAGGER_DRIFT_LIKELY_ ? STAGGER_LONGEST_UNCHECKED_ : STAGGER_LONGEST_TRIAL_))
        stagger_set_(w, STAGGER_DRIFT_IN_USE_, false);
    return stagger_lag_(w);
}

/* Slots */

static inline bool stagger_keeps_hours_(const stagger_wake *w, const stagger_schedule_ *s) {
    return s->has_hours && w->m.flags & STAGGER_WALL_KNOWN_;
}

static inline void stagger_keep_hours_(const stagger_wake *w, const stagger_schedule_ *s, stagger_progress_ *p,
                                       int64_t now) {
    if (!stagger_keeps_hours_(w, s)) return;
    bool booting = p->failures & STAGGER_BOOTING_, extra = p->next < p->slot || booting;
    if (!s->task->daily) {
        stagger_put_off_(s, &p->slot, now);
        if (extra && !booting) stagger_put_off_(s, &p->next, now);
    } else if (stagger_cold_boot(w) || stagger_next_daily_(s, p->slot) != p->slot) {
        int64_t taken = stagger_min_(w->horizon, p->slot - stagger_ns_(STAGGER_DAY_S_ / 2));
        p->slot = stagger_next_daily_(s, stagger_max_(now, taken));
    }
    if (!extra || p->next > p->slot) p->next = p->slot;
}

static inline void stagger_boot_(stagger_wake *w) {
    int64_t soonest = w->now + stagger_ns_(w->min_sleep_s);
    for (int i = 0; i < w->count; i++) {
        const stagger_schedule_ *s = &w->schedules[i];
        stagger_progress_ *p = &w->m.tasks[i];
        if (w->config->fetch_at_boot) {
            p->slot = w->now + s->offset + s->interval;
            p->next = w->now;
        } else {
            p->slot = p->next = soonest + s->offset;
            p->failures = s->task->at_boot ? STAGGER_BOOTING_ : 0;
            stagger_keep_hours_(w, s, p, soonest);
        }
    }
}

/* Plans the next fetch of a task that was tried, and returns when it may run again. */
static inline int64_t stagger_finish_(const stagger_wake *w, const stagger_schedule_ *s, stagger_progress_ *p) {
    bool failed = w->failed >> s->index & 1;
    uint32_t booting = p->failures & STAGGER_BOOTING_;
    uint32_t pause = w->retry_after_s[s->index];
    if (pause)
        pause += w->together_s + pause / 50 + 2;
    else if (!((w->failed | w->due) >> s->index & 1))
        pause = s->task->interval_s / 2; /* 0 for a daily task */
    int64_t resume = w->now + stagger_ns_(pause);
    if (p->slot <= resume) p->slot = resume + s->interval - (resume - p->slot) % s->interval;
    p->next = p->slot;
    p->failures = failed ? p->failures - booting + 1 : 0;
    if (!failed) return resume;

    uint32_t backoff = stagger_or_(w->config->backoff_s, 60), delay = backoff;
    for (uint32_t n = 1; n < p->failures && delay < STAGGER_LONGEST_S_; n++) delay *= 2;
    if (delay > STAGGER_LONGEST_S_) delay = STAGGER_LONGEST_S_;
    uint64_t random = stagger_mix_(stagger_mix_(w->digest, (uint64_t)p->slot), p->failures);
    int64_t jitter = (int64_t)stagger_mul_high_(random, (uint64_t)stagger_ns_(delay > s->window_s ? delay : s->window_s));
    int64_t retry = w->now + stagger_ns_(delay > pause ? delay : pause) + jitter;
    if (p->slot - retry >= backoff * (STAGGER_S_ / 2)) {
        p->next = retry;
        p->failures |= booting;
    }
    return resume;
}

/* A wake */

/* Sets w->now, and returns whether the clock has stepped. */
static inline bool stagger_read_(stagger_wake *w, uint32_t awake_ms, int64_t wall_ms, bool at_start) {
    if (awake_ms > w->awake_ms) w->awake_ms = awake_ms;
    w->now = w->began + w->awake_ms * STAGGER_MS_;
    if (wall_ms < INT64_C(1577836800000) || wall_ms >= INT64_C(7258118400000)) return false; /* 2020 to 2199 */
    int64_t step = wall_ms * STAGGER_MS_ - w->now;
    bool learned = !(w->m.flags & STAGGER_WALL_KNOWN_);
    if (learned)
        w->unchecked = 0;
    else
        step += stagger_wall_lag_(w, stagger_ticks_(step), at_start) * (INT64_C(1) << STAGGER_TICK_BITS_);
    w->now += step;
    w->began += step;
    w->m.flags |= STAGGER_WALL_KNOWN_;
    int32_t ticks = stagger_ticks_(step), earliest = -w->slack - (at_start ? w->nap + (w->nap >> 3) : 0);
    if (!learned && ticks >= earliest && ticks >= -STAGGER_MAX_TICKS_) return stagger_abs_(ticks) > w->slack;
    w->request += step;
    for (int i = 0; i < w->count; i++) {
        int64_t interval = w->schedules[i].interval;
        int64_t shift = learned ? step : (step - (interval >> 1)) / interval * interval;
        w->m.tasks[i].slot += shift;
        w->m.tasks[i].next += shift;
    }
    return true;
}

static inline void stagger_set_alarm_(stagger_wake *w) {
    if (w->wake_in_ms) w->request = w->began + w->wake_in_ms * STAGGER_MS_;
    if (w->wake_in_ms || w->requested) stagger_set_(w, STAGGER_REQUEST_PENDING_, w->wake_in_ms);
    bool pending = w->m.flags & STAGGER_REQUEST_PENDING_;
    int64_t next = w->count ? INT64_MAX : w->now + stagger_ns_(STAGGER_IDLE_S_);
    for (int i = 0; i < w->count; i++) next = stagger_min_(next, w->m.tasks[i].next);
    if (pending) next = stagger_min_(next, w->request);

    int32_t drift = stagger_correction_(w);
    int64_t least = stagger_ns_(w->min_sleep_s), most = stagger_ns_(w->max_sleep_s);
    int64_t nap = next - w->now;
    nap -= nap / (STAGGER_DRIFT_UNIT_ + drift) * drift;
    if (most && nap > most) nap = stagger_min_(most, nap - least);
    w->m.nap = stagger_max_(nap, least ? least : STAGGER_MS_);
    w->m.alarm = w->now + w->m.nap + (w->m.nap >> STAGGER_DRIFT_BITS_) * drift;
    w->m.request_ms = pending && w->request > w->m.alarm ? (uint32_t)((w->request - w->m.alarm) / STAGGER_MS_) : 0;
}

/* Ends a copy of the wake, and writes its state unless state is NULL. */
static inline int64_t stagger_end_(const stagger_wake *begun, uint32_t awake_ms, int64_t wall_ms, stagger_state *state) {
    stagger_wake copy = *begun, *w = &copy;
    bool stepped = stagger_read_(w, awake_ms, wall_ms, false);
    if (stagger_cold_boot(w) && !w->due) stagger_boot_(w);
    for (int i = 0; i < w->count; i++) {
        const stagger_schedule_ *s = &w->schedules[i];
        stagger_progress_ *p = &w->m.tasks[i];
        bool tried = w->tried >> s->index & 1;
        if (tried || stepped) stagger_keep_hours_(w, s, p, tried ? stagger_finish_(w, s, p) : w->now);
    }
    stagger_set_alarm_(w);
    w->m.flags |= STAGGER_HAS_SLEPT_;
    w->m.version = STAGGER_VERSION_;
    w->m.tasks[0].unchecked = (uint32_t)w->unchecked;
    w->m.checksum = stagger_checksum_(w, &w->m);
    if (state) *state = w->m;
    return w->m.nap / STAGGER_MS_;
}

static inline const char *stagger_begin(stagger_wake *w, const stagger_config *config, stagger_state *state,
                                        uint32_t awake_ms, int64_t wall_ms) {
    const char *fault = stagger_configure_(w, config);
    w->state = state;
    if (state->checksum == stagger_checksum_(w, state) && state->version && state->version <= STAGGER_VERSION_)
        w->m = *state;
    w->began = w->m.alarm;
    w->request = w->m.alarm + w->m.request_ms * STAGGER_MS_;
    w->nap = stagger_ticks_(w->m.nap);
    w->slack = w->nap / 50 + STAGGER_WALL_NOISE_;
    w->unchecked = (int32_t)stagger_least_(w->m.tasks[0].unchecked + (uint32_t)w->nap, STAGGER_MAX_TICKS_);

    bool stepped = stagger_read_(w, awake_ms, wall_ms, true), cold = stagger_cold_boot(w);
    if (cold)
        stagger_boot_(w);
    else if (stepped)
        for (int i = 0; i < w->count; i++) stagger_keep_hours_(w, &w->schedules[i], &w->m.tasks[i], w->now);
    else
        w->now = stagger_max_(w->now, w->m.alarm);
    w->horizon = w->now + (cold ? STAGGER_MS_ : stagger_ns_(w->together_s));
    w->requested = w->m.flags & STAGGER_REQUEST_PENDING_ && w->request < w->now + STAGGER_S_;
    for (int i = 0; i < w->count; i++) {
        const stagger_schedule_ *s = &w->schedules[i];
        stagger_progress_ *p = &w->m.tasks[i];
        if (p->next < w->horizon) w->due |= 1 << s->index;
        if (p->slot >= w->horizon) continue;
        p->slot += s->interval;
        if (w->m.flags & STAGGER_WALL_KNOWN_) w->in_hours |= 1 << s->index;
    }
    w->tried = w->due;
    return fault;
}

static inline bool stagger_due(const stagger_wake *w, int task) { return w->due & stagger_bit_(task); }

static inline bool stagger_open(const stagger_wake *w, int task, uint32_t awake_ms, int64_t wall_ms) {
    stagger_wake later = *w;
    stagger_read_(&later, awake_ms, wall_ms, false);
    for (int i = 0; i < w->count; i++) {
        const stagger_schedule_ *s = &w->schedules[i];
        if (s->index != task) continue;
        return s->task->daily || !stagger_keeps_hours_(&later, s) || w->in_hours >> task & 1 ||
               stagger_opening_(s, later.now) == later.now;
    }
    return false;
}

static inline void stagger_failed(stagger_wake *w, int task) { w->failed |= stagger_bit_(task); }

static inline void stagger_retry_after(stagger_wake *w, int task, long seconds) {
    if (!stagger_bit_(task)) return;
    w->tried |= 1 << task;
    w->failed |= 1 << task;
    if (seconds > (long)STAGGER_LONGEST_WAIT_S_) seconds = (long)STAGGER_LONGEST_WAIT_S_;
    w->retry_after_s[task] = seconds > 0 ? (uint32_t)seconds : 0;
}

static inline void stagger_fetched(stagger_wake *w, int task) {
    w->tried |= stagger_bit_(task);
    w->failed &= ~stagger_bit_(task);
}

static inline bool stagger_cold_boot(const stagger_wake *w) { return !(w->m.flags & STAGGER_HAS_SLEPT_); }

static inline void stagger_wake_in(stagger_wake *w, uint32_t ms) {
    w->wake_in_ms = stagger_least_(stagger_or_(ms, 1), STAGGER_LONGEST_WAIT_S_ * 1000);
}

static inline bool stagger_requested(const stagger_wake *w) { return w->requested; }

static inline int64_t stagger_next_wake_ms(const stagger_wake *w, uint32_t awake_ms, int64_t wall_ms) {
    return stagger_end_(w, awake_ms, wall_ms, NULL);
}

static inline int64_t stagger_sleep_ms(stagger_wake *w, uint32_t awake_ms, int64_t wall_ms) {
    return stagger_end_(w, awake_ms, wall_ms, w->state);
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
