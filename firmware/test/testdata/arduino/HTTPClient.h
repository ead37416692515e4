#pragma once
#include <Arduino.h>

class WiFiClient;

class HTTPClient {
 public:
  bool begin(String url);
  void useHTTP10(bool on = true);
  void setTimeout(uint16_t ms);
  void addHeader(const String &name, const String &value, bool first = false, bool replace = true);
  void collectHeaders(const char *names[], const size_t count);
  int GET();
  String header(const char *name);
  WiFiClient &getStream();
  String getString();
};
