// Runs the example sketch on a pretend ESP32, and prints each request. The wall
// time runs on a sleep clock that is slow by argv[1] per cent.
#include <string.h>
#include <sys/time.h>

static int64_t trueMs = 1780912800000, wallMs, awakeMs;  // Monday, 2026-06-08 12:00 in Berlin
static int slowByPercent;
static bool connected, ntpAsked;

#define time(unused) (wallMs / 1000)
#define gettimeofday(now, unused) (*(now) = {wallMs / 1000, wallMs % 1000 * 1000})
#include "wake.ino"

struct DeepSleep {};

static void print(const char *event) {
  time_t now = trueMs / 1000;
  char text[9];
  strftime(text, sizeof text, "%T", localtime(&now));
  printf("%s %s\n", text, event);
}

unsigned long millis() { return awakeMs; }
void delay(uint32_t ms) { trueMs += ms, wallMs += ms, awakeMs += ms; }

void esp_deep_sleep(uint64_t us) {
  wallMs += us / 1000;
  trueMs += us / 1000 * (100 + slowByPercent) / 100;
  awakeMs = 0;
  connected = ntpAsked = false;
  throw DeepSleep();
}

esp_err_t esp_read_mac(uint8_t *mac, esp_mac_type_t) {
  memcpy(mac, "\x24\x0a\xc4\x00\x01\x10", 6);
  return 0;
}

void configTzTime(const char *, const char *, const char *, const char *) {
  print("ntp");
  ntpAsked = true;
}

sntp_sync_status_t sntp_get_sync_status() {
  if (!ntpAsked || awakeMs < 4000) return SNTP_SYNC_STATUS_RESET;
  wallMs = trueMs;
  return SNTP_SYNC_STATUS_COMPLETED;
}

WiFiClass WiFi;
wl_status_t WiFiClass::begin(const char *, const char *, int32_t, const uint8_t *, bool) { return status(); }
wl_status_t WiFiClass::status() { return connected ? WL_CONNECTED : WL_IDLE_STATUS; }

uint8_t WiFiClass::waitForConnectResult(unsigned long) {
  delay(1500);
  connected = true;
  return status();
}

bool HTTPClient::begin(String url) {
  print(url.c_str());
  return true;
}

void HTTPClient::useHTTP10(bool) {}
void HTTPClient::setTimeout(uint16_t) {}
void HTTPClient::collectHeaders(const char *[], size_t) {}
int HTTPClient::GET() { return delay(700), 200; }
String HTTPClient::header(const char *) { return ""; }
String HTTPClient::getString() { return "{}"; }

int main(int, char **argv) {
  slowByPercent = atoi(argv[1]);
  for (int64_t end = trueMs + 14 * 86400000LL; trueMs < end;) {
    try {
      setup();
    } catch (DeepSleep) {
    }
  }
}
