// Package frameworks tests real PyTorch, Lightning and JAX as workers.
package frameworks
