//go:build !linux

package main

import "errors"

func opensDuring(string, func() error) ([]string, error) { return nil, errors.ErrUnsupported }
