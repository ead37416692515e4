package main

func Example() {
	main()
	// Output:
	// offset 23s
	// 22:00:00 sleep 23s
	// 22:00:22 fetch weather: failed
	// 22:00:24 fetch departures: failed
	// 22:00:26 sleep 1m45s
	// 22:02:11 fetch weather: failed
	// 22:02:13 sleep 2m58s
	// 22:05:11 fetch weather
	// 22:05:13 sleep 7h25m9s
	// 05:29:56 fetch weather
	// 05:29:58 sleep 30m25s
	// 06:00:21 fetch departures
	// 06:00:23 sleep 3m0s
	// 06:03:22 fetch departures
	// 06:03:24 sleep 2m58s
	// 06:06:22 fetch departures
	// 06:06:24 sleep 2m58s
}
