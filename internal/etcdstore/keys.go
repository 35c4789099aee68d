package etcdstore

import (
	"fmt"
	"strconv"
)

// Format is the version of the layout below and of the JSON in package model.
const Format = 1

// The store's layout, under its prefix. Names never contain a slash.
//
//	format, id                       written once
//	leader                           leased; its revision fences the leader's writes
//	hosts                            by the leader of a store that launchers host
//	coordinators/NAME                leased
//	offers/HASH, nodes/ID            by the agent
//	alive/ID                         by the agent, leased
//	faults/NAME/INSTANCE             by the agent; deleted by an undrain, or after a reboot
//	drains/NAME                      by the API, with its reason; format 1 also allows a launcher's ID
//	undrains/ID, inbox/ID/clear      by the API
//	verdicts/ID, inbox/ID/ports      by the leader
//	inbox/ID/job/UID                 a share: written by the leader, deleted by the agent
//	jobs/NAME, names/PART            by the API
//	heads/NAME, events/SEQUENCE      by the leader
//	questions/NAME                   by the API, which deletes it at once
//	runs/UID/plan/GENERATION/CHUNK   by the leader
//	runs/UID/generation              by the leader; fences the workers' writes below
//	runs/UID/now/{start,stop,done/RANK,fetched/ID}   cleared by each generation
//	runs/UID/lesson                  by the agent that has rank 0, for the spares
//	runs/UID/ids/ID                  the node's worker ids
//	runs/UID/workers/ID              the same without their generations; only read
//	archive/failures/NAME/UID/GENERATION, archive/plans/NAME   by the leader; they outlive their jobs
type keys string

func (k keys) format() string                 { return string(k) + "format" }
func (k keys) id() string                     { return string(k) + "id" }
func (k keys) leader() string                 { return string(k) + "leader" }
func (k keys) hosts() string                  { return string(k) + "hosts" }
func (k keys) coordinator(name string) string { return string(k) + "coordinators/" + name }

func (k keys) offer(hash string) string      { return string(k) + "offers/" + hash }
func (k keys) status(node string) string     { return string(k) + "nodes/" + node }
func (k keys) alive(node string) string      { return string(k) + "alive/" + node }
func (k keys) drain(node string) string      { return string(k) + "drains/" + node }
func (k keys) undrain(node string) string    { return string(k) + "undrains/" + node }
func (k keys) verdict(node string) string    { return string(k) + "verdicts/" + node }
func (k keys) inbox(node string) string      { return string(k) + "inbox/" + node + "/" }
func (k keys) clear(node string) string      { return k.inbox(node) + "clear" }
func (k keys) orders(node string) string     { return k.inbox(node) + "ports" }
func (k keys) share(node, uid string) string { return k.inbox(node) + "job/" + uid }

func (k keys) allFaults() string            { return string(k) + "faults/" }
func (k keys) faults(machine string) string { return k.allFaults() + machine + "/" }

func (k keys) names(part byte) string      { return fmt.Sprintf("%snames/%02x", k, part) }
func (k keys) job(name string) string      { return string(k) + "jobs/" + name }
func (k keys) head(name string) string     { return string(k) + "heads/" + name }
func (k keys) event(sequence int64) string { return fmt.Sprintf("%sevents/%020d", k, sequence) }

func (k keys) run(uid string) string            { return string(k) + "runs/" + uid + "/" }
func (k keys) generation(uid string) string     { return k.run(uid) + "generation" }
func (k keys) now(uid string) string            { return k.run(uid) + "now/" }
func (k keys) start(uid string) string          { return k.now(uid) + "start" }
func (k keys) stop(uid string) string           { return k.now(uid) + "stop" }
func (k keys) done(uid string, rank int) string { return k.now(uid) + "done/" + strconv.Itoa(rank) }
func (k keys) fetched(uid, node string) string  { return k.now(uid) + "fetched/" + node }
func (k keys) ids(uid, node string) string      { return k.run(uid) + "ids/" + node }
func (k keys) workers(uid, node string) string  { return k.run(uid) + "workers/" + node }

func (k keys) plan(uid string, generation int64) string {
	return fmt.Sprintf("%splan/%020d/", k.run(uid), generation)
}

func (k keys) chunk(uid string, generation int64, chunk int) string {
	return fmt.Sprintf("%s%06d", k.plan(uid, generation), chunk)
}
