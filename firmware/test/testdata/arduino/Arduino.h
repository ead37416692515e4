// The headers in this folder declare what the examples use of arduino-esp32
// and ESP-IDF, with the same signatures. ../esp32.cpp defines those
// that the sketch calls.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define RTC_DATA_ATTR __attribute__((section(".rtc.data")))

class String {
 public:
  String(const char *text = "") : text_(text) {}
  const char *c_str() const { return text_; }

 private:
  const char *text_;
};

class Stream {};

unsigned long millis();
void delay(uint32_t ms);
long random(long least, long limit);
extern "C" void configTzTime(const char *tz, const char *server1, const char *server2 = nullptr,
                             const char *server3 = nullptr);
extern "C" void esp_deep_sleep(uint64_t us) __attribute__((noreturn));
