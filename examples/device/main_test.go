package main

func Example() {
	main()
	// Output:
	// offset 23s
	// 22:00:00 sleep 23s
	// 22:00:22 fetch weather: failed
	// 22:00:24 fetch departures: failed
	// 22:00:26 sleep 1m3s
	// 22:01:29 fetch weather: failed
	// 22:01:31 sleep 2m47s
	// 22:04:18 fetch weather
	// 22:04:20 sleep 5h18m34s
	// 03:22:35 fetch update
	// 03:22:37 sleep 2h7m46s
	// 05:30:15 fetch weather
	// 05:30:17 sleep 30m6s
	// 06:00:21 fetch departures
	// 06:00:23 sleep 3m0s
	// 06:03:22 fetch departures
	// 06:03:24 sleep 2m58s
}
