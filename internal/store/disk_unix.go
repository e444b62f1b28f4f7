//go:build unix

package store

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// GetFreeSpace returns the bytes available in directory.
func GetFreeSpace(directory string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(directory, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}

func syncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
