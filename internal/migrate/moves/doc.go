// Package moves has only tests. They move an index to another engine or version with the binary, and then ask both
// servers the same questions.
package moves
