#pragma once
#include <Arduino.h>

enum wl_status_t { WL_IDLE_STATUS, WL_CONNECTED = 3 };

class WiFiClient : public Stream {};

extern class WiFiClass {
 public:
  wl_status_t begin(const char *ssid, const char *passphrase = NULL, int32_t channel = 0, const uint8_t *bssid = NULL,
                    bool connect = true);
  wl_status_t status();
  uint8_t waitForConnectResult(unsigned long ms = 60000);
  String macAddress();
} WiFi;
