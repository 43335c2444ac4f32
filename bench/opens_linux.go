package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
)

// opensDuring returns the files under root that any process opens while work runs.
func opensDuring(root string, work func() error) ([]string, error) {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer func() { _ = syscall.Close(fd) }()
	// Only folders with files are watched. The opening of each is an event too, and the kernel's queue is short.
	watched := map[int32]string{}
	err = filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			var watch int
			watch, err = syscall.InotifyAddWatch(fd, filepath.Dir(path), syscall.IN_OPEN)
			watched[int32(watch)] = filepath.Dir(path)
		}
		return err
	})
	if err == nil {
		err = work()
	}
	if err != nil {
		return nil, err
	}
	opened, buffer := map[string]bool{}, make([]byte, 64<<10)
	for {
		n, err := syscall.Read(fd, buffer)
		if errors.Is(err, syscall.EAGAIN) {
			return slices.Sorted(maps.Keys(opened)), nil
		} else if err != nil {
			return nil, err
		}
		for events := bytes.NewBuffer(buffer[:n]); events.Len() > 0; {
			var event struct {
				Watch                int32
				Mask, Cookie, Length uint32
			}
			if err := binary.Read(events, binary.NativeEndian, &event); err != nil {
				return nil, err
			}
			if event.Mask&syscall.IN_Q_OVERFLOW != 0 {
				return nil, errors.New("too many files were opened to list them")
			}
			if name := bytes.TrimRight(events.Next(int(event.Length)), "\x00"); event.Mask&syscall.IN_ISDIR == 0 {
				opened[filepath.Join(watched[event.Watch], string(name))] = true
			}
		}
	}
}
