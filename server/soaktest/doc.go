// Package soaktest keeps a server busy with many clients that write, query, change definitions, cancel
// and hang up, checks each answer, and watches for anything that grows. Read soak_test.go.
package soaktest
