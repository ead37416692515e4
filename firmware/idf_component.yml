version: "0.1.0"
description: Plans the wakes of a deep-sleeping device, so that a fleet does not reach its server at the same moment.
url: https://github.com/stagger/stagger
license: MIT
files:
  exclude:
    - "test/**/*"
    - "examples/**/*" # an Arduino sketch, not an ESP-IDF project
