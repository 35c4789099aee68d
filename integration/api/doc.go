// Package api tests what the coordinator and the agent answer over HTTP.
package api
