// Wi-Fi, NTP and HTTP, as any firmware has them. Nothing here uses stagger.
#include <HTTPClient.h>
#include <WiFi.h>
#include <esp_sntp.h>

const char *zone = "CET-1CEST,M3.5.0,M10.5.0/3";

// Joins the network at the first fetch of a wake, so that a wake with nothing
// due leaves the radio off.
bool join() {
  if (WiFi.status() == WL_CONNECTED) return true;
  WiFi.begin("your network", "your password");
  if (WiFi.waitForConnectResult(10000) != WL_CONNECTED) return false;
  configTzTime(zone, "ntp.lan");  // every wake asks, so name a server of your own
  return true;
}

// A device that slept before NTP answered would never correct its clock.
void waitForTime() {
  static bool synced;
  for (int tries = 0; tries < 80 && !synced; tries++) {
    synced = sntp_get_sync_status() == SNTP_SYNC_STATUS_COMPLETED;
    if (!synced) delay(100);
  }
}

bool fetch(const char *url) {
  if (!join()) return false;
  HTTPClient http;
  http.useHTTP10();        // getStream() cannot decode chunks
  http.setTimeout(40000);  // stagger proxy may queue for 8 s and wait 30 s for its upstream
  bool ok = http.begin(url) && http.GET() == 200;
  if (ok) puts(http.getString().c_str());  // draw it instead, or parse http.getStream()
  waitForTime();
  return ok;
}
