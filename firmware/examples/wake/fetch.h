// Wi-Fi, NTP and HTTP, as any firmware has them. Nothing here uses stagger.
#include <HTTPClient.h>
#include <WiFi.h>
#include <esp_sntp.h>

const char *zone = "CET-1CEST,M3.5.0,M10.5.0/3";

// Asks NTP if the clock is not set, or has run for long enough to have drifted.
// The gaps grow from an hour to a day, as the planner learns the drift.
void keepTime() {
  RTC_DATA_ATTR static time_t askAt, gap;
  const time_t hour = 3600, day = 24 * hour, year2020 = 1577836800;
  if (time(NULL) >= year2020 && time(NULL) < askAt) return;

  configTzTime(zone, "ntp.lan");  // a fleet should have a server of its own
  bool answered = false;
  for (int tries = 0; tries < 80 && !answered; tries++) {  // ESP-IDF may wait 5 s before it asks
    delay(100);
    answered = sntp_get_sync_status() == SNTP_SYNC_STATUS_COMPLETED;
  }
  if (answered) gap = gap == 0 ? hour : gap < day / 2 ? 2 * gap : day;
  askAt = time(NULL) + (answered ? gap : hour);
}

// Joins the network at the first fetch of a wake, so that a wake with nothing
// due leaves the radio off.
bool join() {
  if (WiFi.status() == WL_CONNECTED) return true;
  WiFi.begin("your network", "your password");
  if (WiFi.waitForConnectResult(10000) != WL_CONNECTED) return false;
  keepTime();
  return true;
}

// Sets *retryAfter to the seconds that the server said to wait, if it did.
bool fetch(const char *url, long *retryAfter = NULL) {
  if (!join()) return false;
  const char *wanted[] = {"Retry-After"};
  HTTPClient http;
  http.useHTTP10();        // getStream() cannot decode chunks
  http.setTimeout(40000);  // stagger proxy may queue for 8 s and wait 30 s for its upstream
  http.collectHeaders(wanted, 1);
  bool ok = http.begin(url) && http.GET() == 200;
  if (ok) puts(http.getString().c_str());  // draw it instead, or parse http.getStream()
  if (retryAfter) *retryAfter = atol(http.header("Retry-After").c_str());
  return ok;
}
