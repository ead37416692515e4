// Plays the lives of lives.h on an AVR, and prints the wakes in hexadecimal.
#include <avr/sleep.h>
#include <stagger.h>

#include "lives.h"
#include "replay.h"

static uint8_t read_byte(void) {
  static const uint8_t *at = lives;
  return pgm_read_byte(at++);
}

static void write_bytes(const void *bytes, size_t size) {
  Serial.print('<');
  for (size_t i = 0; i < size; i++) {
    uint8_t byte = static_cast<const uint8_t *>(bytes)[i];
    Serial.print(byte >> 4, HEX);
    Serial.print(byte & 15, HEX);
  }
  Serial.println('>');
}

// Summer time lasts from 01:00 UTC on the last Sunday of March to the same in October.
static int europeanSummer(const time_t *when, int32_t *) {
  time_t anHourAgo = *when - ONE_HOUR;
  struct tm utc;
  gmtime_r(&anHourAgo, &utc);
  bool changed = utc.tm_mday - utc.tm_wday >= 25;
  bool summer = utc.tm_mon == MARCH ? changed : utc.tm_mon == OCTOBER ? !changed : MARCH < utc.tm_mon && utc.tm_mon < OCTOBER;
  return summer ? ONE_HOUR : 0;
}

static struct tm *since2000(const time_t *when, struct tm *local) {
  localtime_r(when, local);
  return local;
}

// Moves a Unix time into the range of avr-libc, by whole weeks if it lies before.
static struct tm *since1970(const time_t *when, struct tm *local) {
  time_t shifted = *when - UNIX_OFFSET + (*when < UNIX_OFFSET ? 1566UL * 7 * ONE_DAY : 0);
  return since2000(&shifted, local);
}

// Every life is in Berlin. They take turns at the kinds of function that firmware passes.
static void set_time_zone(stagger_config *c, const char *) {
  static uint8_t life;
  decltype(c->local_time) kinds[] = {since2000, since1970, reinterpret_cast<decltype(c->local_time)>(localtime_r)};
  c->local_time = kinds[life++ % 3];
  set_zone(ONE_HOUR);
  set_dst(europeanSummer);
}

void setup() {
  Serial.begin(2000000);
  play_lives();
  Serial.flush();
  cli();
  sleep_mode();  // with interrupts off, this ends the simulator
}

void loop() {}
