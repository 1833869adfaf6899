//go:build !linux && !darwin

package file

// renameNew renames, or fails with fs.ErrExist.
func renameNew(from, to string) error { return renameIfFree(from, to) }
