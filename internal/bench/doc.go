// Package bench has only tests and benchmarks, all in virtual time. They compare the router with a
// reference scheduler on simulated providers, and run loads and faults through the whole bot.
package bench
