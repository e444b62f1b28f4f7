package store

import "golang.org/x/sys/windows"

// GetFreeSpace returns the bytes available in directory.
func GetFreeSpace(directory string) (free uint64, err error) {
	path, err := windows.UTF16PtrFromString(directory)
	if err != nil {
		return 0, err
	}
	err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	return free, err
}

// Windows cannot sync a directory; NTFS journals the rename itself.
func syncDirectory(string) error { return nil }
