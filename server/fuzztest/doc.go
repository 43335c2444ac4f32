// Package fuzztest holds the tests that give the program odd, damaged or outsized input, and accept
// any answer or error but a crash, a hang or an internal error. The program runs in a process of its
// own, under a cap on memory. Read harness_test.go first.
package fuzztest
