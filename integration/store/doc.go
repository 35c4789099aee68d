// Package store tests that jobs outlive trouble with etcd, the loss of a coordinator and a restore.
package store
