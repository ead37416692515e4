#pragma once
#include <stdint.h>

typedef int esp_err_t;
enum esp_mac_type_t { ESP_MAC_WIFI_STA };

extern "C" esp_err_t esp_read_mac(uint8_t *mac, esp_mac_type_t type);
