package model

import "slices"

// WorkerID is the id of the worker that has a local rank.
type WorkerID struct {
	ID string `json:"id"`
	// Generation is the latest in which the worker asked for its rank.
	Generation int64 `json:"generation"`
}

// WorkerIDs lists the ids of one node's workers in one job, by local rank.
type WorkerIDs []WorkerID

// Place returns the local rank of an id in a generation that gives the node so
// many ranks, and the list that records it. The rank is -1 if none is free.
//
// An id keeps the rank that it had. A new one takes a rank that nobody has had,
// or else that of the id which has been away longest. No id loses a rank that it
// has asked for in this generation, so no two running workers have the same one.
func (ids WorkerIDs) Place(id string, generation int64, ranks int) (localRank int, next WorkerIDs) {
	next = slices.Clone(ids[:min(len(ids), ranks)])
	localRank = slices.IndexFunc(next, func(w WorkerID) bool { return w.ID == id })
	if localRank < 0 && len(next) < ranks {
		localRank, next = len(next), append(next, WorkerID{})
	}
	if localRank < 0 {
		oldest := generation
		for i, w := range next {
			if w.Generation < oldest {
				localRank, oldest = i, w.Generation
			}
		}
	}
	if localRank < 0 {
		return -1, ids
	}
	next[localRank] = WorkerID{id, generation}
	return localRank, next
}
