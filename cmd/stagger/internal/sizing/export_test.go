package sizing

const MaxDevices = maxDevices

var RandomPeak = randomPeak
