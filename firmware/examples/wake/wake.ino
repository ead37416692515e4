// The whole wake of an ESP32 display: weather every three hours, departures
// every three minutes in the morning, a pause at night, and an update check.
#include <esp_mac.h>
#include <stagger.h>
#include <sys/time.h>
#include "fetch.h"

const char *urls[] = {"http://proxy.lan/weather", "http://proxy.lan/departures", "http://proxy.lan/version"};
RTC_DATA_ATTR stagger_state state;

int64_t wall_ms() { timeval now; gettimeofday(&now, NULL); return now.tv_sec * 1000LL + now.tv_usec / 1000; }

void configure(stagger_config &c) {
  esp_read_mac(c.mac, ESP_MAC_WIFI_STA);
  stagger_task &weather = c.tasks[0], &departures = c.tasks[1], &update = c.tasks[2];
  weather.interval_s = STAGGER_HM(3, 0);
  weather.at_boot = true;
  departures.interval_s = 180;
  departures.active = {STAGGER_HM(6, 0), STAGGER_HM(9, 0)};
  departures.active_on[0] = {STAGGER_WEEKEND, STAGGER_HM(8, 0), STAGGER_HM(10, 0)};
  update.daily = true;
  update.at_s = STAGGER_HM(3, 0);
  update.window_s = 3600;
  c.quiet = {STAGGER_HM(22, 30), STAGGER_HM(5, 30)};
  c.quiet_on[0] = {STAGGER_WEEKEND, STAGGER_HM(23, 0), STAGGER_HM(7, 0)};
  c.local_time = localtime_r;
  c.together_s = 60;
}

void setup() {
  setenv("TZ", zone, 1);  // deep sleep keeps the time, but forgets the zone
  static stagger_config config;
  configure(config);
  stagger_wake wake;
  if (const char *fault = stagger_begin(&wake, &config, &state, millis(), wall_ms())) puts(fault);
  for (int task = 0; task < 3; task++) {
    long retryAfter = 0;
    if (stagger_due(&wake, task) && !fetch(urls[task], &retryAfter)) stagger_retry_after(&wake, task, retryAfter);
  }
  esp_deep_sleep(1000 * stagger_sleep_ms(&wake, millis(), wall_ms()));
}

void loop() {}
