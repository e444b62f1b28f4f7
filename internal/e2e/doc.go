// Package e2e holds only tests: the built binary, in real time, against the fakes on loopback sockets.
//
// The tests of the release files and of go install run only with a flag, as root:
//
//	go test ./internal/e2e -run Packaging -packaging -timeout 30m
//
// Each benchmark is one run in real time:
//
//	go test ./internal/e2e -run '^$' -bench NAME -benchtime 1x -timeout 2h
package e2e
