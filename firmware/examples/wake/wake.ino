// The whole wake of an ESP32 display: weather every three hours, departures
// every three minutes in the morning, a pause at night, and an update check.
#include <esp_mac.h>
#include <stagger.h>
#include <sys/time.h>
#include "fetch.h"

const char *urls[] = {"http://proxy.lan/weather", "http://proxy.lan/departures", "http://proxy.lan/version"};
stagger_config config = {
  .tasks = {{.interval_s = STAGGER_HM(3, 0)},
            {.interval_s = 180, .active = {STAGGER_HM(6, 0), STAGGER_HM(9, 0)},
             .active_on = {{STAGGER_WEEKEND, STAGGER_HM(8, 0), STAGGER_HM(10, 0)}}},
            {.daily = true, .at_s = STAGGER_HM(3, 0), .window_s = 3600}},
  .quiet = {STAGGER_HM(22, 30), STAGGER_HM(5, 30)},
  .quiet_on = {{STAGGER_WEEKEND, STAGGER_HM(23, 0), STAGGER_HM(7, 0)}},
  .local_time = localtime_r, .together_s = 60};
RTC_DATA_ATTR stagger_state state;

int64_t wall_ms() { timeval now; gettimeofday(&now, NULL); return now.tv_sec * 1000LL + now.tv_usec / 1000; }

void setup() {
  setenv("TZ", zone, 1);  // deep sleep keeps the time, but forgets the zone
  esp_read_mac(config.mac, ESP_MAC_WIFI_STA);
  stagger_wake wake;
  if (const char *fault = stagger_begin(&wake, &config, &state, millis(), wall_ms())) puts(fault);
  for (int task = 0; task < 3; task++)
    if (stagger_due(&wake, task) && !fetch(urls[task])) stagger_failed(&wake, task);
  esp_deep_sleep(1000 * stagger_sleep_ms(&wake, millis(), wall_ms()));
}

void loop() {}
