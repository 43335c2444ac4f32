package engine

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
)

// FolderSize returns the bytes of all the files below dir.
func FolderSize(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return size, err
}

// Restart stops the server that the client started, and starts it again. It returns the size of the data directory in between.
func (c *Client) Restart(ctx context.Context) (int64, error) {
	c.disconnect()
	size, err := FolderSize(c.dataDir)
	if err == nil {
		_, err = c.Conn(ctx)
	}
	return size, err
}
