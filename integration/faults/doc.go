// Package faults tests the promises under crashes and partitions, on a network of namespaces.
package faults
